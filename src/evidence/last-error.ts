/** Far more than is ever quoted, so that a secret which is cut at the start stays out of the quote. */
const KEPT_BYTES = 16 * 1024

/** What an agent last complained of, held in a fixed amount of memory. */
export class LastError {
  #output: Buffer = Buffer.alloc(0)
  #line = ''

  get text(): string {
    return `${this.#output.toString().trim()}\n${this.#line}`
  }

  get output(): string {
    return this.#output.toString()
  }

  addOutput(chunk: string | Uint8Array): void {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk
    this.#output = Buffer.concat([this.#output, bytes.subarray(-KEPT_BYTES)]).subarray(-KEPT_BYTES)
  }

  addLine(line: string): void {
    this.#line = line.slice(-KEPT_BYTES)
  }
}
