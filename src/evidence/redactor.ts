import { isObject } from '../contracts/json.ts'

const MARK = '[REDACTED]'
/** Shorter pieces of a secret, such as one of its lines or encodings, would match ordinary text. */
const MIN_PIECE = 8
/**
 * Base64 is often wrapped, and the wrapped text may stand in a JSON string. V8 unrolls a count below 4, and the pattern
 * of each trial's token would then take tens of milliseconds to compile.
 */
const WRAP = String.raw`(?:[\r\n]|\\[rn]){0,4}`

/** Removes secret values from text and bytes: as they are, and JSON-, URL-, hex- or base64-encoded. */
export class Redactor {
  readonly #values: string[]
  readonly #pattern: RegExp | null
  /** No match is longer than this many bytes. */
  readonly #reach: number

  constructor(values: string[]) {
    this.#values = [...new Set(values.filter(Boolean))]
    const forms = this.#values.flatMap(formsOf).sort((a, b) => b.length - a.length)
    this.#pattern = forms.length > 0 ? new RegExp([...new Set(forms.map((form) => form.source))].join('|'), 'g') : null
    this.#reach = forms.reduce((longest, form) => Math.max(longest, form.length * 9), 0)
  }

  with(value: string): Redactor {
    return new Redactor([...this.#values, value])
  }

  text(text: string): string {
    if (!this.#pattern) return text
    const bytes = asBytes(text)
    const clean = bytes.replace(this.#pattern, MARK)
    return clean === bytes ? text : Buffer.from(clean, 'latin1').toString()
  }

  /** JSON whose strings and keys are redacted. Its structure and numbers stay as they are. */
  json(value: unknown): string {
    const plain = JSON.stringify(value)
    if (this.text(plain) === plain) return plain
    return JSON.stringify(value, (_key, item: unknown) => {
      if (typeof item === 'string') return this.text(item)
      return isObject(item) ? Object.fromEntries(Object.entries(item).map(([k, v]) => [this.text(k), v])) : item
    })
  }

  /** The texts of a stream, without their parts of any secret. A lone text is left for `text` or `json`. */
  pieces(texts: string[]): string[] {
    if (!this.#pattern || texts.filter(Boolean).length < 2) return texts
    // A text that starts with the one before it may be a snapshot or a delta, so both readings are searched.
    return redactAcross(redactAcross(texts, this.#pattern, true), this.#pattern, false)
  }

  /** Splits bytes into a redacted part that is safe to write, and a tail that the next bytes may make a secret. */
  split(bytes: Buffer, last: boolean): [safe: Buffer, tail: Buffer] {
    if (!this.#pattern) return [bytes, bytes.subarray(0, 0)]
    const text = bytes.toString('latin1')
    const settled = last ? text.length : Math.max(0, text.length - this.#reach)
    let safe = ''
    let from = 0
    for (const match of text.matchAll(this.#pattern)) {
      if (match.index >= settled) break
      safe += text.slice(from, match.index) + MARK
      from = match.index + match[0].length
    }
    const end = Math.max(from, settled)
    return [
      from === 0 ? bytes.subarray(0, end) : Buffer.from(safe + text.slice(from, end), 'latin1'),
      bytes.subarray(end),
    ]
  }
}

function redactAcross(texts: string[], pattern: RegExp, snapshots: boolean): string[] {
  const parts = texts.map(asBytes)
  let whole = ''
  const places = parts.map((part, index) => {
    const start = whole.length
    if (!(snapshots && parts[index + 1]?.startsWith(part))) whole += part
    return [start, start + part.length]
  })
  // No byte is U+0100, so it can stand for each byte of a secret.
  const masked = whole.replace(pattern, (match) => '\u0100'.repeat(match.length))
  if (masked === whole) return texts
  return texts.map((text, index) => {
    const part = masked.slice(...(places[index] ?? []))
    return part === parts[index] ? text : Buffer.from(part.replace(/\u0100+/g, MARK), 'latin1').toString()
  })
}

function formsOf(value: string): { source: string; length: number }[] {
  const lines = value.split(/\r?\n/).filter((line) => line.length >= MIN_PIECE)
  const plain = [value, ...lines].flatMap((text) => {
    const json = JSON.stringify(text).slice(1, -1)
    const ascii = json.replace(/[^\0-~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
    return [text, json, ascii, json.replaceAll('/', '\\/'), JSON.stringify(json).slice(1, -1)].map(asBytes)
  })
  const hex = Buffer.from(value).toString('hex')
  return [
    ...[...plain, hex].map((form) => ({ source: escapePattern(form), length: form.length })),
    { source: [...asBytes(value)].map(urlEncodedPattern).join(''), length: asBytes(value).length },
    ...base64Forms(value).map((form) => ({ source: [...form].map(base64Pattern).join(WRAP), length: form.length })),
  ]
}

/** Encoders disagree on which characters to escape, and on the case of the digits. */
function urlEncodedPattern(char: string): string {
  if (/[A-Za-z0-9]/.test(char)) return char
  const hex = char.charCodeAt(0).toString(16).padStart(2, '0')
  return `(?:${escapePattern(char)}|%${hex}|%${hex.toUpperCase()}${char === ' ' ? '|\\+' : ''})`
}

/** The characters that the value alone decides, for each of the three places where it can start in a longer text. */
function base64Forms(value: string): string[] {
  const forms = [0, 1, 2].map((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)])
    return bytes.toString('base64').slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3))
  })
  return [Buffer.from(value).toString('base64'), ...forms].filter((form) => form.length >= MIN_PIECE)
}

function base64Pattern(char: string): string {
  return { '+': '[+-]', '/': '[/_]' }[char] ?? char
}

/** One character for each UTF-8 byte, so that one pattern serves text and binary files. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1')
}

function escapePattern(text: string): string {
  return text.replace(/[^A-Za-z0-9]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`)
}
