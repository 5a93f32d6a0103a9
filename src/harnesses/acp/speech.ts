import type { Evidence } from '../../contracts/context.ts'
import { MAX_FINAL_TEXT_BYTES } from '../../environments/agent-program.ts'

const ROLES = ['assistant', 'reasoning'] as const
/** Many a word ends with a letter or two that begin some secret, and is not worth breaking for that. */
const HARMLESS_CHARS = 3
/** Once this much is held, it is written, even in the middle of a message. */
const MAX_HELD_CHARS = 1024 * 1024
/** What an empty text is counted as, so that a great many short ones are written too. */
const TEXT_OVERHEAD_CHARS = 100

type Role = (typeof ROLES)[number]
type Write = (line: { role: Role; content: string }) => void

interface Text {
  role: Role
  messageId: string | null
  /** What has been written of it, for the final text. Null once that is too long to be one. */
  written: string | null
  held: string
}

/** Joins what an agent says and thinks in chunks. They are held for a while, so that redaction sees a secret whole. */
export class Speech {
  readonly #evidence: Evidence
  readonly #write: Write
  #texts: Text[] = []
  /** The text that the next chunk of its role continues. */
  #open: Text | null = null
  /** The last thing that the agent said, blanks apart. */
  #last: Text | null = null
  #heldChars = 0
  /** What has been written of a secret that may be under way. */
  readonly #begun: Record<Role, string> = { assistant: '', reasoning: '' }

  constructor(evidence: Evidence, write: Write) {
    this.#evidence = evidence
    this.#write = write
  }

  /** Null if the agent said nothing, or if its last message is too long. */
  get finalText(): string | null {
    if (this.#last === null || this.#last.written === null) return null
    return this.#last.written + this.#last.held
  }

  get finalTextIsTooLong(): boolean {
    return this.#last?.written === null
  }

  /** A change of `messageId` starts a new text. */
  add(role: Role, chunk: string | null, messageId: string | null = null): void {
    if (!chunk) return
    if (this.#open?.role !== role || (messageId && this.#open.messageId && messageId !== this.#open.messageId)) {
      this.#open = { role, messageId, written: '', held: '' }
      this.#texts.push(this.#open)
      this.#heldChars += TEXT_OVERHEAD_CHARS
    }
    if (role === 'assistant' && /\S/.test(chunk)) this.#last = this.#open
    for (let start = 0; start < chunk.length; start += MAX_HELD_CHARS) {
      const piece = chunk.slice(start, start + MAX_HELD_CHARS)
      this.#open.held += piece
      this.#heldChars += piece.length
      // A character of two code units is not cut in half.
      if (this.#heldChars >= MAX_HELD_CHARS && !/[\ud800-\udbff]/.test(piece.slice(-1))) this.catchUp()
    }
  }

  /** Ends a text. Only at the end of a `turn` can no later one complete a secret. */
  end(turn = false): void {
    this.#open = null
    this.catchUp(turn)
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
      this.#write({ role: text.role, content })
      if (text.written === null) continue
      text.written += content
      if (Buffer.byteLength(text.written) > MAX_FINAL_TEXT_BYTES) text.written = null
    }
    this.#texts = this.#texts.filter((text) => text.held || text === this.#open)
    this.#heldChars = 0
  }
}
