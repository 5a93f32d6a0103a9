import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import { isObject } from '../input/json.ts'
import { asBytes, formsOf } from './secret-forms.ts'

const MARK = '[REDACTED]'

/** Removes secret values from text and bytes: as they are, and JSON-, URL-, hex- or base64-encoded. */
export class Redactor {
  /** Its values, in the groups in which they were added. `redactorFor` makes it again from these. */
  readonly secrets: string[][]
  readonly #patterns: RegExp[]
  /** No match is longer than this many bytes. */
  readonly #reach: number
  /** The usual spellings of all its secrets. */
  readonly #spellings: string[]

  /** It also removes what `base` does. A pattern is slow to compile, so those are shared and not made again. */
  constructor(values: string[], base?: Redactor) {
    this.secrets = [...(base?.secrets ?? []), values]
    const forms = [...new Set(values.filter(Boolean))].flatMap(formsOf).sort((a, b) => b.text.length - a.text.length)
    const source = [...new Set(forms.map((form) => form.source))].join('|')
    this.#patterns = [...(base ? base.#patterns : []), ...(source ? [new RegExp(source, 'g')] : [])]
    this.#reach = Math.max(base ? base.#reach : 0, (forms[0]?.text.length ?? 0) * 9)
    const spellings = forms.map(({ text }) => Buffer.from(text, 'latin1').toString())
    this.#spellings = [...new Set([...(base ? base.#spellings : []), ...spellings])]
  }

  text(text: string): string {
    if (this.#patterns.length === 0) return text
    const bytes = asBytes(text)
    const clean = replaceAll(bytes, this.#patterns, () => MARK)
    return clean === bytes ? text : Buffer.from(clean, 'latin1').toString()
  }

  get isEmpty(): boolean {
    return this.#patterns.length === 0
  }

  finds(text: string): boolean {
    return this.text(text) !== text
  }

  /** Plain data with its strings and keys redacted. Its structure and numbers stay as they are. */
  data<Value>(value: Value): Value {
    const plain = JSON.stringify(value ?? null)
    if (this.text(plain) === plain) return JSON.parse(plain)
    return JSON.parse(plain, (_key, item: unknown) => {
      if (typeof item === 'string') return this.text(item)
      return isObject(item) ? Object.fromEntries(Object.entries(item).map(([k, v]) => [this.text(k), v])) : item
    })
  }

  /** Redacts only some fields' values, since a secret that equals one of our own words must not alter a fact. */
  fields<Part extends object>(part: Part, keys: (keyof Part)[]): Part {
    const copy = { ...part }
    for (const key of keys) if (part[key] !== undefined) copy[key] = this.data(part[key])
    return copy
  }

  /** A line of the trajectory as JSON. Its keys and its role are ours. */
  line(entry: TrajectoryEntry): string {
    const plain = JSON.stringify(entry)
    if (this.text(plain) === plain) return plain
    const keys = Object.keys(entry).filter((key) => key !== 'role' && key !== 'usage')
    return JSON.stringify(this.fields(entry, keys as (keyof TrajectoryEntry)[]))
  }

  /** The texts of a stream, without their parts of any secret. A lone text is left for `text` or `data`. */
  pieces(texts: string[]): string[] {
    if (this.#patterns.length === 0 || texts.filter(Boolean).length < 2) return texts
    // A text that starts with the one before it may be a snapshot or a delta, so both readings are searched.
    return redactAcross(redactAcross(texts, this.#patterns, true), this.#patterns, false)
  }

  /** The length of a text, without an ending with which some secret begins. */
  settledLength(text: string): number {
    const starts = this.#spellings.map((spelling) => {
      let start = Math.max(0, text.length - spelling.length)
      while (!spelling.startsWith(text.slice(start))) start++
      return start
    })
    return Math.min(text.length, ...starts)
  }

  /** Splits bytes into a redacted part that is safe to write, and a tail that the next bytes may make a secret. */
  split(bytes: Buffer, last: boolean): [safe: Buffer, tail: Buffer] {
    if (this.#patterns.length === 0) return [bytes, bytes.subarray(0, 0)]
    const text = bytes.toString('latin1')
    const settled = last ? text.length : Math.max(0, text.length - this.#reach)
    let safe = ''
    let from = 0
    const matches = this.#patterns.flatMap((pattern) => [...text.matchAll(pattern)])
    for (const match of matches.sort((a, b) => a.index - b.index)) {
      if (match.index >= settled) break
      safe += text.slice(from, match.index) + MARK
      from = Math.max(from, match.index + match[0].length)
    }
    const end = Math.max(from, settled)
    return [
      from === 0 ? bytes.subarray(0, end) : Buffer.from(safe + text.slice(from, end), 'latin1'),
      bytes.subarray(end),
    ]
  }
}

const suiteRedactors = new Map<string, Redactor>()

/** A redactor again, on another thread. The first group is a suite's, and is compiled only once. */
export function redactorFor([ofSuite = [], ...ofTrial]: string[][]): Redactor {
  const key = JSON.stringify(ofSuite)
  const base = suiteRedactors.get(key) ?? new Redactor(ofSuite)
  suiteRedactors.set(key, base)
  return ofTrial.length > 0 ? new Redactor(ofTrial.flat(), base) : base
}

function replaceAll(text: string, patterns: RegExp[], replace: (match: string) => string): string {
  return patterns.reduce((result, pattern) => result.replace(pattern, replace), text)
}

function redactAcross(texts: string[], patterns: RegExp[], snapshots: boolean): string[] {
  const parts = texts.map(asBytes)
  let whole = ''
  const places = parts.map((part, index) => {
    const start = whole.length
    if (!(snapshots && parts[index + 1]?.startsWith(part))) whole += part
    return [start, start + part.length]
  })
  // No byte is U+0100, so it can stand for each byte of a secret.
  const masked = replaceAll(whole, patterns, (match) => '\u0100'.repeat(match.length))
  if (masked === whole) return texts
  return texts.map((text, index) => {
    const part = masked.slice(...(places[index] ?? []))
    return part === parts[index] ? text : Buffer.from(part.replace(/\u0100+/g, MARK), 'latin1').toString()
  })
}
