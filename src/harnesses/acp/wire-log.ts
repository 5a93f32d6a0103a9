import type { Log } from '../../contracts/context.ts'
import { asObject, asText, type JsonObject } from '../../contracts/json.ts'
import { MAX_LINE_BYTES } from '../json-lines.ts'

interface Speech {
  entry: JsonObject
  kind: unknown
  content: JsonObject & { text: string }
  chunks: number
}

/** Keeps both directions of a conversation. A run of text chunks becomes one, so that redaction sees a secret whole. */
export class WireLog {
  readonly #log: Log
  readonly #started = Date.now()
  #speech: Speech | null = null

  constructor(log: Log) {
    this.#log = log
  }

  add(from: 'client' | 'agent', what: JsonObject): void {
    const entry = { from, ms: Date.now() - this.#started, ...what }
    const message = asObject(what.message)
    const params = asObject(message.params)
    const update = asObject(params.update)
    const kind = update.sessionUpdate
    const text = /_chunk$/.test(String(kind)) ? asText(asObject(update.content).text) : null
    if (text === null) {
      // Other notifications can come in the middle of a word.
      if (kind === 'tool_call' || 'id' in message) this.flush()
      this.#write(entry)
    } else if (this.#speech && this.#speech.kind === kind && this.#speech.content.text.length < MAX_LINE_BYTES) {
      this.#speech.content.text += text
      this.#speech.chunks++
    } else {
      this.flush()
      const content = { ...asObject(update.content), text }
      const copy = { ...message, params: { ...params, update: { ...update, content } } }
      this.#speech = { entry: { ...entry, message: copy }, kind, content, chunks: 1 }
    }
  }

  flush(): void {
    if (this.#speech) this.#write({ ...this.#speech.entry, chunks: this.#speech.chunks })
    this.#speech = null
  }

  #write(entry: JsonObject): void {
    this.#log.write(`${JSON.stringify(entry)}\n`)
  }
}
