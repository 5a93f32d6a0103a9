import type { Readable } from 'node:stream'
import type { JsonObject } from '../contracts/json.ts'
import { parseObject } from '../input/json.ts'

export const MAX_LINE_BYTES = 100 * 1024 * 1024
const MAX_STRAY_BRACES = 8

/** Calls back with each line of an agent's output, or with null for one past the size limit. It never rejects for the pipe. */
export async function eachLine(stream: Readable, take: (line: string | null) => void): Promise<void> {
  const lines = new LineSplitter()
  for await (const chunk of untilBroken(stream)) for (const line of lines.push(chunk)) take(line)
  for (const line of lines.end()) take(line)
}

/** Splits at LF only, since U+2028 and CR are legal inside a line of JSON. Blank lines are dropped. */
export class LineSplitter {
  readonly #maxBytes: number
  #parts: Buffer[] = []
  #bytes = 0

  constructor(maxBytes: number = MAX_LINE_BYTES) {
    this.#maxBytes = maxBytes
  }

  *push(chunk: Buffer): Generator<string | null> {
    let start = 0
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      this.#hold(chunk.subarray(start, end))
      start = end + 1
      yield* this.end()
    }
    this.#hold(chunk.subarray(start))
  }

  *end(): Generator<string | null> {
    const whole = this.#parts.length === 1 ? (this.#parts[0] as Buffer) : Buffer.concat(this.#parts)
    const line = this.#bytes > this.#maxBytes ? null : whole.toString()
    this.#parts = []
    this.#bytes = 0
    if (line === null || /\S/.test(line)) yield line
  }

  #hold(part: Buffer): void {
    this.#bytes += part.length
    if (this.#bytes > this.#maxBytes) this.#parts = []
    else if (part.length > 0) this.#parts.push(part)
  }
}

/** The object that ends a line. Stray output with no line end lands in front of the next message, and must not cost it. */
export function trailingObject(line: string): { stray: string; value: JsonObject } | null {
  if (!line.trimEnd().endsWith('}')) return null
  let tries = 0
  for (const { index } of line.matchAll(/\{\s*"/g)) {
    const value = parseObject(line.slice(index))
    if (value) return { stray: line.slice(0, index), value }
    if (++tries === MAX_STRAY_BRACES) break
  }
  return null
}

async function* untilBroken(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream
  } catch {
    // A pipe that breaks as its box closes has ended.
  }
}
