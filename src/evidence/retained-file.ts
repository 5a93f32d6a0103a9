import { createHash, type Hash, hash } from 'node:crypto'
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Redactor } from './redactor.ts'

const BUFFER_BYTES = 64 * 1024

/** Takes the whole content of a file that is small enough to have been held in memory. */
export type WriteSmall = (file: string, content: Buffer) => void

/** One file of evidence: redacted, digested and held to a size as it is written. */
export class RetainedFile {
  /** Bytes offered, of which the first `limit` are kept. */
  offered = 0
  readonly limit: number
  readonly #file: string
  readonly #mode: number
  readonly #redactor: () => Redactor
  #sum: Hash | undefined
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
    const safe = this.#takeSafe(whole)
    if (this.#descriptor === null) {
      mkdirSync(dirname(this.#file), { recursive: true })
      this.#descriptor = openSync(this.#file, 'w', this.#mode)
    }
    writeFileSync(this.#descriptor, safe)
    this.#sum = (this.#sum ?? createHash('sha256')).update(safe)
    this.#written += safe.length
  }

  close(writeSmall?: WriteSmall): { sha256: string; bytes: number } {
    // A cut may fall inside a secret, so the tail of a cut file is dropped.
    const whole = this.offered <= this.limit
    if (writeSmall && this.#descriptor === null) {
      const content = this.#takeSafe(whole)
      writeSmall(this.#file, content)
      return { sha256: hash('sha256', content), bytes: content.length }
    }
    try {
      this.flush(whole)
    } finally {
      if (this.#descriptor !== null) closeSync(this.#descriptor)
    }
    return { sha256: (this.#sum as Hash).digest('hex'), bytes: this.#written }
  }

  #takeSafe(whole: boolean): Buffer {
    const [safe, tail] = this.#redactor().split(Buffer.concat(this.#pending), whole)
    this.#pending = [tail]
    this.#pendingBytes = 0
    return safe
  }
}
