import { createHash, type Hash } from 'node:crypto'
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Redactor } from './redactor.ts'

const BUFFER_BYTES = 64 * 1024

/** One file of evidence: redacted, digested and held to a size as it is written. */
export class RetainedFile {
  /** Bytes offered, of which the first `limit` are kept. */
  offered = 0
  readonly limit: number
  readonly #file: string
  readonly #mode: number
  readonly #redactor: () => Redactor
  readonly #sum: Hash = createHash('sha256')
  #descriptor: number | null = null
  #pending: Uint8Array[] = []
  #pendingBytes = 0
  #written = 0

  constructor(file: string, limit: number, redactor: () => Redactor, mode = 0o644) {
    this.#file = file
    this.limit = limit
    this.#redactor = redactor
    this.#mode = mode
  }

  write(chunk: string | Uint8Array): void {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk
    const room = this.limit - this.offered
    this.offered += bytes.length
    if (room <= 0) return
    this.#pending.push(bytes.subarray(0, room))
    this.#pendingBytes += Math.min(room, bytes.length)
    if (this.#pendingBytes >= BUFFER_BYTES) this.flush(false)
  }

  /** With `whole`, nothing is held back for a secret that the next write might complete. */
  flush(whole: boolean): void {
    const [safe, tail] = this.#redactor().split(Buffer.concat(this.#pending), whole)
    this.#pending = [tail]
    this.#pendingBytes = 0
    if (this.#descriptor === null) {
      mkdirSync(dirname(this.#file), { recursive: true })
      this.#descriptor = openSync(this.#file, 'w', this.#mode)
    }
    writeFileSync(this.#descriptor, safe)
    this.#sum.update(safe)
    this.#written += safe.length
  }

  close(): { sha256: string; bytes: number } {
    try {
      // A cut may fall inside a secret, so the tail of a cut file is dropped.
      this.flush(this.offered <= this.limit)
    } finally {
      if (this.#descriptor !== null) closeSync(this.#descriptor)
    }
    return { sha256: this.#sum.digest('hex'), bytes: this.#written }
  }
}
