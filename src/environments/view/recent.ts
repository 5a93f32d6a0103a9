const MIN_AGE_MS = 2000
/** Looking again takes no more than this share of our time. */
const TIME_SHARE = 1 / 200
const MAX_ENTRIES = 1000

/** How long to keep what took this long to find, in milliseconds. */
export function lifetimeOf(milliseconds: number): number {
  return Math.max(MIN_AGE_MS, milliseconds / TIME_SHARE)
}

/** A cache of what was seen on disk. Entries expire, since files come and go during a long run. */
export function recent<Value>(): (key: string, find: () => Value) => Value {
  const entries = new Map<string, { value: Value; until: number }>()
  return (key, find) => {
    const start = performance.now()
    const entry = entries.get(key)
    if (entry && start < entry.until) return entry.value
    const value = find()
    if (entries.size >= MAX_ENTRIES) entries.clear()
    entries.set(key, { value, until: start + lifetimeOf(performance.now() - start) })
    return value
  }
}
