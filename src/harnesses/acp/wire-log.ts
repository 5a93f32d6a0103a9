import type { Evidence, Log } from '../../contracts/context.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { asObject, asText } from '../../input/json.ts'

/** Lines are held until at least this much has followed them, since a later one may complete a secret. */
const HELD_CHARS = 2 * 1024 * 1024

/** Where one string stands in a message. */
interface Field {
  holder: JsonObject
  key: string
}

/** Keeps both directions of a conversation, without the pieces of a secret that an agent streamed. */
export class WireLog {
  readonly #evidence: Evidence
  readonly #log: Log
  readonly #started = Date.now()
  #older: JsonObject[] = []
  #newer: JsonObject[] = []
  #newerChars = 0

  constructor(evidence: Evidence, name: string) {
    this.#evidence = evidence
    this.#log = evidence.log(name)
  }

  add(from: 'client' | 'agent', what: JsonObject): void {
    const line = JSON.stringify({ from, ms: Date.now() - this.#started, ...what })
    // A copy, which joining and redaction may change.
    const entry: JsonObject = JSON.parse(line)
    if (!joinChunk(this.#newer.at(-1), entry)) this.#newer.push(entry)
    this.#newerChars += line.length
    if (this.#newerChars < HELD_CHARS) return
    this.#redact()
    this.#write(this.#older)
    this.#older = this.#newer.splice(0)
    this.#newerChars = 0
  }

  end(): void {
    this.#redact()
    this.#write([...this.#older.splice(0), ...this.#newer.splice(0)])
  }

  #redact(): void {
    for (const fields of streamsIn([...this.#older, ...this.#newer])) {
      const texts = this.#evidence.redactPieces(fields.map(({ holder, key }) => holder[key] as string))
      for (const [index, { holder, key }] of fields.entries()) holder[key] = texts[index]
    }
  }

  #write(entries: JsonObject[]): void {
    for (const entry of entries) this.#log.write(`${JSON.stringify(entry)}\n`)
  }
}

/** Adds a text chunk to the one before it, if that is of its kind. A line for each would be fifty times the text. */
function joinChunk(last: JsonObject | undefined, entry: JsonObject): boolean {
  const [before, update] = [updateIn(last), updateIn(entry)]
  if (!last || before.sessionUpdate !== update.sessionUpdate || !asText(update.sessionUpdate)?.endsWith('_chunk'))
    return false
  const [joined, { text }] = [asObject(before.content), asObject(update.content)]
  if (typeof joined.text !== 'string' || typeof text !== 'string' || before.messageId !== update.messageId) return false
  joined.text += text
  last.chunks = Number(last.chunks ?? 1) + 1
  return true
}

/** Agents stream text in fields of their own choosing, so each field of each tool call or kind of update is a stream. */
function streamsIn(entries: JsonObject[]): Iterable<Field[]> {
  const streams = new Map<string, Field[]>()
  const collect = (holder: JsonObject, path: string): void => {
    for (const [key, value] of Object.entries(holder)) {
      const name = Array.isArray(holder) ? path : `${path}/${key}`
      if (typeof value === 'object' && value !== null) collect(value as JsonObject, name)
      if (typeof value !== 'string') continue
      if (!streams.has(name)) streams.set(name, [])
      streams.get(name)?.push({ holder, key })
    }
  }
  for (const entry of entries) {
    const { toolCallId, sessionUpdate } = updateIn(entry)
    collect(entry, JSON.stringify(toolCallId ?? sessionUpdate ?? null))
  }
  return streams.values()
}

function updateIn(entry: JsonObject | undefined): JsonObject {
  return asObject(asObject(asObject(entry?.message).params).update)
}
