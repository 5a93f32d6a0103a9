/** Shorter pieces of a secret, such as one of its lines or encodings, would match ordinary text. */
const MIN_PIECE = 8
/**
 * Base64 is often wrapped, and the wrapped text may stand in a JSON string. V8 unrolls a count below 4, and the pattern
 * of each trial's token would then take tens of milliseconds to compile.
 */
const WRAP = String.raw`(?:[\r\n]|\\[rn]){0,4}`

/** One way in which a secret may be written, over text from `asBytes`. */
export interface Form {
  /** Its usual spelling. */
  text: string
  /** A pattern for all its spellings. */
  source: string
}

export function formsOf(value: string): Form[] {
  const lines = value.split(/\r?\n/).filter((line) => line.length >= MIN_PIECE)
  const plain = [value, ...lines].flatMap((text) => {
    const json = JSON.stringify(text).slice(1, -1)
    const ascii = json.replace(/[^\0-~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)
    return [text, json, ascii, json.replaceAll('/', '\\/'), JSON.stringify(json).slice(1, -1)].map(asBytes)
  })
  const hex = Buffer.from(value).toString('hex')
  return [
    ...[...plain, hex, encodeURIComponent(value)].map((text) => ({ text, source: escapePattern(text) })),
    { text: asBytes(value), source: [...asBytes(value)].map(urlEncodedPattern).join('') },
    ...base64Forms(value).map((text) => ({ text, source: [...text].map(base64Pattern).join(WRAP) })),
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
export function asBytes(text: string): string {
  return Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString('latin1')
}

function escapePattern(text: string): string {
  return text.replace(/[^A-Za-z0-9]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`)
}
