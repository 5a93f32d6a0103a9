import { hash } from 'node:crypto'
import { getHeapStatistics } from 'node:v8'
import type { JsonObject } from '../contracts/json.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { ConfigError } from '../input/errors.ts'
import { canonicalJson } from '../input/json.ts'
import type { DataSet } from '../tasks/dataset/read-rows.ts'
import type { Row } from '../tasks/dataset/row.ts'
import { asWords, fieldOf } from '../tasks/dataset/template.ts'
import { Choice } from './choose-tasks.ts'
import { templateOf } from './templates.ts'

const MAX_ROWS = 2_000_000
const MAX_FAULTY_ROWS = 5
const DIGEST_ID_LENGTH = 12
/** What is left is for the trials' own part of the plan. */
const MAX_HEAP_SHARE = 0.6

export type NamedRow = Row & { id: string }

/** Gathers what is wrong with a data set's rows, each by its file and line, until there is enough to report. */
export class RowFaults {
  readonly #file: string | undefined
  readonly #faults: ConfigError['faults'] = []
  readonly #told = new Set<string>()
  #rows = 0

  constructor(file: string | undefined) {
    this.#file = file
  }

  add({ number, line }: Row, error: unknown): void {
    if (!(error instanceof ConfigError)) throw error
    for (const fault of this.#told.has(error.message) ? [] : error.faults)
      this.#faults.push(fault.file ? fault : { file: this.#file, line, message: `row ${number}: ${fault.message}` })
    this.#told.add(error.message)
    if (++this.#rows >= MAX_FAULTY_ROWS) this.throwAny()
  }

  throwAny(): void {
    if (this.#faults.length > 0) throw new ConfigError(this.#faults)
  }
}

/** The rows that an entry's `where` and `sample` leave, with their ids. */
export async function chooseRows(rows: DataSet['rows'], entry: TaskEntry, faults: RowFaults): Promise<NamedRow[]> {
  const choice = new Choice<NamedRow>(entry)
  const idOf = entry.id === undefined ? null : templateOf(entry.id, 'id')
  /** By id: the row that has it, or for a digest, how many rows do. */
  const taken = new Map<string, number>()
  const name = ({ fields, number }: Row): string => {
    const id = idOf ? soundId(idOf(fields)) : digestOfRow(fields)
    const other = taken.get(id.toLowerCase())
    if (idOf && other) throw new ConfigError(`its id "${id}" is that of row ${other} too`)
    taken.set(id.toLowerCase(), idOf ? number : (other ?? 0) + 1)
    return other ? `${id}-${other + 1}` : id
  }
  for await (const row of rows) {
    if (row.number > MAX_ROWS) throw new ConfigError(`the data set has over ${MAX_ROWS} rows, which is the limit`)
    requireRoom(row)
    try {
      const id = name(row)
      choice.offer(Object.assign(row, { id }), id, (tag) => tagValues(fieldOf(row.fields, tag), tag))
    } catch (error) {
      faults.add(row, error)
    }
  }
  faults.throwAny()
  if (taken.size === 0) throw new ConfigError('the data set has no rows')
  return choice.take()
}

/** A list gives several values, and an empty cell gives none. */
export function tagValues(value: unknown, tag: string): string[] {
  return [value ?? []].flat().flatMap((item) => asWords(item, tag).trim() || [])
}

/** A refusal is better than a crash. */
export function requireRoom({ number }: Row): void {
  if (number % 256 !== 0) return
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics()
  if (used <= limit * MAX_HEAP_SHARE) return
  const advice = `Take a "sample", or give Node more, as in NODE_OPTIONS=--max-old-space-size=${Math.ceil(limit / 2 ** 19)}.`
  throw new ConfigError(`the data set does not fit into memory. ${advice}`)
}

/** The same in every format, where 4 may be a number or text. */
function digestOfRow(fields: JsonObject): string {
  const wordsOf = (value: unknown): string =>
    typeof value === 'object' && value ? canonicalJson(value) : String(value ?? '')
  const words = Object.keys(fields)
    .sort()
    .map((name) => [name, wordsOf(fields[name])])
  return hash('sha256', JSON.stringify(words)).slice(0, DIGEST_ID_LENGTH)
}

function soundId(given: string): string {
  const id = given.trim().normalize()
  if (!id) throw new ConfigError('its id is empty')
  if (/\p{Cc}|\p{Cs}/u.test(id))
    throw new ConfigError(`its id ${JSON.stringify(id.slice(0, 80))} has a control character`)
  return id
}
