// `where` and `sample`, for packages, worlds and rows alike.
import { draw } from '../analysis/draw.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { ConfigError } from '../input/errors.ts'
import { suggest } from '../input/validate.ts'
import { listSome } from '../text/format.ts'

const SAMPLE_SALT = -1
const MAX_VALUES_SHOWN = 20

/** Is offered an entry's tasks one by one, and holds little more than those that it will keep. */
export class Choice<Item> {
  readonly #wanted: [string, string[]][]
  readonly #size: number
  readonly #seen = new Map<string, Set<string>>()
  #kept: { item: Item; place: number }[] = []

  constructor({ where = {}, sample = Infinity }: TaskEntry) {
    this.#wanted = Object.entries(where).map(([tag, values]) => [tag, [values].flat().map(String)])
    this.#size = sample
  }

  /** A task's place in a sample depends only on its id, so adding one changes the sample by one at most. */
  offer(item: Item, id: string, valuesOf: (tag: string) => string[]): void {
    const misses = this.#wanted.filter(([tag, wanted]) => {
      const values = valuesOf(tag)
      const seen = this.#seen.get(tag) ?? new Set()
      for (const value of seen.size < MAX_VALUES_SHOWN ? values : []) this.#seen.set(tag, seen.add(value))
      return !values.some((value) => wanted.includes(value))
    })
    if (misses.length > 0) return
    this.#kept.push({ item, place: this.#size === Infinity ? 0 : draw(SAMPLE_SALT, id) })
    if (this.#kept.length > 2 * this.#size + 1000) this.#trim()
  }

  take(): Item[] {
    this.#trim()
    if (this.#kept.length > 0 || this.#wanted.length === 0) return this.#kept.splice(0).map(({ item }) => item)
    const causes = this.#wanted.map(([tag, wanted]) => {
      const seen = [...(this.#seen.get(tag) ?? [])]
      if (seen.length === 0) return ` No task has the tag "${tag}".`
      return wanted.some((value) => seen.includes(value))
        ? ''
        : ` No "${tag}" is ${listSome(wanted)}.${suggest(wanted[0] ?? '', seen)}`
    })
    throw new ConfigError(`"where" leaves no task.${causes.join('')}`)
  }

  #trim(): void {
    if (this.#kept.length > this.#size) this.#kept = this.#kept.sort((a, b) => a.place - b.place).slice(0, this.#size)
  }
}
