import type { JsonObject } from '../contracts/json.ts'
import { ConfigError } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { compile, type Template, type Use } from '../tasks/dataset/template.ts'

/** What the text under each key is for. Any other is plain text. */
const USES: [RegExp, Use][] = [
  [/^(workspace\.setup|services\..+\.(command|ready))$|^command$/, 'command'],
  [/^(workspace\.(files|repo)|environment\.dockerfile|answer_file|files?|module)$/, 'path'],
  [/^(workspace\.ref|environment\.image)$/, 'ref'],
  [/^(matches|extract|json_schema\.(.+\.)?pattern)$/, 'pattern'],
  [/^(equals|contains|json_schema)$/, 'value'],
]

/** Fills every string of a task's settings, or of one scorer's, from a row. Parts with no template are shared. */
export function templateOf<Value>(value: Value, key = ''): Template<Value> {
  if (!JSON.stringify(value)?.includes('{{')) return () => value
  const below = (name: string): string => (key ? `${key}.${name}` : name)
  if (Array.isArray(value)) {
    const items = value.map((item, index) => templateOf(item, below(String(index))))
    return (row) => items.map((fill) => fill(row)) as Value
  }
  if (isObject(value)) {
    const entries = Object.entries(value).map(([name, item]) => [name, templateOf(item, below(name))] as const)
    return (row) => Object.fromEntries(entries.map(([name, fill]) => [name, fill(row)])) as Value
  }
  const use = key.includes('.env.') ? 'text' : (USES.find(([keys]) => keys.test(key))?.[1] ?? 'text')
  const fill = compile(value as string, use)
  return (row: JsonObject) => within(`"${key}"`, () => fill(row) as Value)
}

/** Says where a fault that names no file of its own was met. */
function within<Result>(place: string, work: () => Result): Result {
  try {
    return work()
  } catch (error) {
    throw placed(place, error)
  }
}

export function placed(place: string, error: unknown): unknown {
  if (!(error instanceof ConfigError)) return error
  return new ConfigError(
    error.faults.map((fault) => (fault.file ? fault : { message: `in ${place}, ${fault.message}` })),
  )
}
