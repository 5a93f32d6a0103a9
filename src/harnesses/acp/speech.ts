import type { Evidence } from '../../contracts/context.ts'
import { MAX_LINE_BYTES } from '../json-lines.ts'

const ROLES = ['assistant', 'reasoning'] as const
type Role = (typeof ROLES)[number]
type Write = (line: { role: Role; content: string }) => void

/** Joins what an agent says and thinks in chunks. It is held until it ends, so that redaction sees a secret whole. */
export class Speech {
  /** The last thing that the agent said. */
  finalText: string | null = null
  readonly #evidence: Evidence
  readonly #write: Write
  #texts: { role: Role; written: string; held: string }[] = []
  #length = 0

  constructor(evidence: Evidence, write: Write) {
    this.#evidence = evidence
    this.#write = write
  }

  add(role: Role, chunk: string | null): void {
    if (this.#length > MAX_LINE_BYTES) this.end()
    if (!chunk) return
    const last = this.#texts.at(-1)
    if (last?.role === role) last.held += chunk
    else this.#texts.push({ role, written: '', held: chunk })
    this.#length += chunk.length
  }

  /** Writes all but the last characters, which the next chunk may make a secret. */
  catchUp(): void {
    this.#release((held) => this.#evidence.settledLength(held))
  }

  end(): void {
    this.#release((held) => held.length)
    this.finalText = this.#texts.findLast(({ role }) => role === 'assistant')?.written ?? this.finalText
    this.#texts = []
    this.#length = 0
  }

  /** Each role is one stream, however often the other breaks into it. */
  #release(lengthOf: (held: string) => number): void {
    const released = new Map<object, string | undefined>()
    for (const role of ROLES) {
      const own = this.#texts.filter((text) => text.role === role)
      let room = lengthOf(own.map(({ held }) => held).join(''))
      const pieces = own.map((text) => {
        const piece = text.held.slice(0, room)
        text.held = text.held.slice(piece.length)
        room -= piece.length
        return piece
      })
      const redacted = this.#evidence.redactPieces(pieces)
      for (const [index, text] of own.entries()) released.set(text, redacted[index])
    }
    for (const text of this.#texts) {
      const content = released.get(text)
      if (!content) continue
      text.written += content
      this.#write({ role: text.role, content })
    }
  }
}
