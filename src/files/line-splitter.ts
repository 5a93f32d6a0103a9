export const MAX_LINE_BYTES = 100 * 1024 * 1024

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
