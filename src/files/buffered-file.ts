import { closeSync, openSync, renameSync, writeFileSync } from 'node:fs'

const BUFFER_LENGTH = 256 * 1024

/** A file of any size that is written in flat memory, and takes its name only when it is whole. */
export class BufferedFile {
  readonly #file: string
  readonly #descriptor: number
  #text = ''

  constructor(file: string) {
    this.#file = file
    this.#descriptor = openSync(`${file}.partial`, 'w')
  }

  write(text: string): void {
    this.#text += text
    if (this.#text.length < BUFFER_LENGTH) return
    writeFileSync(this.#descriptor, this.#text)
    this.#text = ''
  }

  close(): void {
    writeFileSync(this.#descriptor, this.#text)
    closeSync(this.#descriptor)
    renameSync(`${this.#file}.partial`, this.#file)
  }
}
