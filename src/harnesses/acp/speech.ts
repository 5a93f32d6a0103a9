import type { Evidence } from '../../contracts/context.ts'
import { MAX_LINE_BYTES } from '../../files/line-splitter.ts'

const ROLES = ['assistant', 'reasoning'] as const
/** Many a word ends with a letter or two that begin some secret, and is not worth breaking for that. */
const HARMLESS_CHARS = 3

type Role = (typeof ROLES)[number]
type Write = (line: { role: Role; content: string }) => void

interface Text {
  role: Role
  messageId: string | null
  written: string
  held: string
}

/** Joins what an agent says and thinks in chunks. It is held until it ends, so that redaction sees a secret whole. */
export class Speech {
  /** The last thing that the agent said, blanks apart. */
  finalText: string | null = null
  readonly #evidence: Evidence
  readonly #write: Write
  #texts: Text[] = []
  /** The text that the next chunk of its role continues. */
  #open: Text | null = null
  #length = 0
  /** What has been written of a secret that may be under way. */
  readonly #begun: Record<Role, string> = { assistant: '', reasoning: '' }

  constructor(evidence: Evidence, write: Write) {
    this.#evidence = evidence
    this.#write = write
  }

  /** A change of `messageId` starts a new text. */
  add(role: Role, chunk: string | null, messageId: string | null = null): void {
    if (this.#length > MAX_LINE_BYTES) this.end()
    if (!chunk) return
    if (this.#open?.role !== role || (messageId && this.#open.messageId && messageId !== this.#open.messageId)) {
      this.#open = { role, messageId, written: '', held: '' }
      this.#texts.push(this.#open)
    }
    this.#open.held += chunk
    this.#length += chunk.length
  }

  /** Ends a text. Only at the end of a `turn` can no later one complete a secret. */
  end(turn = false): void {
    this.catchUp(turn)
    const last = this.#texts.findLast(({ role, written, held }) => role === 'assistant' && (written + held).trim())
    if (last) this.finalText = last.written + last.held
    this.#texts = this.#texts.filter(({ held }) => held)
    this.#open = null
    this.#length = 0
  }

  /** Writes all but the start of a secret, unless `whole`. Each role is one stream, whatever breaks into it. */
  catchUp(whole = false): void {
    const released = new Map<Text, string | undefined>()
    for (const role of ROLES) {
      const own = this.#texts.filter((text) => text.role === role)
      const begun = this.#begun[role]
      const stream = begun + own.map(({ held }) => held).join('')
      const settled = this.#evidence.settledLength(stream)
      const end = whole || stream.length - settled <= HARMLESS_CHARS ? stream.length : Math.max(settled, begun.length)
      this.#begun[role] = stream.slice(settled, end)
      let room = end - begun.length
      const pieces = own.map((text) => {
        const piece = text.held.slice(0, room)
        text.held = text.held.slice(piece.length)
        room -= piece.length
        return piece
      })
      const [, ...redacted] = this.#evidence.redactPieces([begun, ...pieces])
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
