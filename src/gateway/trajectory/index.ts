import type { Evidence } from '../../contracts/context.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry, WithoutSession } from '../../contracts/trajectory.ts'
import { asObject, asText, isWritable } from '../../input/json.ts'
import type { Format } from '../usage.ts'
import { chat } from './chat.ts'
import type { Dialect, Item } from './dialect.ts'
import { gemini } from './gemini.ts'
import { argumentsOf, History } from './history.ts'
import { messages } from './messages.ts'
import { Reply } from './reply.ts'
import { responses } from './responses.ts'

const DIALECTS: Partial<Record<Format, Dialect>> = { messages, chat, responses, gemini }

/** What a whole reply says, and why it ended. */
export function readReply(format: Format, events: JsonObject[]): { text: string; stopReason: string | null } {
  const reply = new Reply()
  for (const event of events) DIALECTS[format]?.read(event, reply)
  return { text: spokenIn(reply.items), stopReason: reply.isCut ? 'max_tokens' : reply.stopReason }
}

function spokenIn(items: Item[]): string {
  return items.map((item) => (item.role === 'assistant' ? item.text : '')).join('')
}

type TraceSink = Pick<Evidence, 'trace' | 'cut' | 'settledLength'>

/** Writes one call's part of a trajectory. */
export interface CallTrace {
  read(event: JsonObject): void
  /** The provider took the call on, and it is over. */
  end(model: string, usage: Spend | null): void
  fail(message: string): void
}

/** Writes a session's trajectory from its model calls, for an agent that tells nothing of itself. */
export class CallTrajectory {
  /** The text of the newest reply. */
  lastReply = ''
  readonly #evidence: TraceSink
  readonly #session: string
  readonly #history: History
  /** The newest reply's tool calls that came with no id, and have no result yet. */
  #unanswered: { id: string; name: string }[] = []
  #madeUpIds = 0

  constructor(evidence: TraceSink, session: string, instruction: string) {
    this.#evidence = evidence
    this.#session = session
    this.#history = new History(instruction)
  }

  /** Writes what is new in a request. Null if the call is no conversation. */
  open(format: Format, body: JsonObject): CallTrace | null {
    const dialect = DIALECTS[format]
    if (!dialect) return null
    const stored = asText(body.previous_response_id ?? asObject(body.conversation).id ?? body.conversation)
    for (const item of this.#history.newIn(dialect.history(body), stored)) this.#writeItem(item)
    return this.#follow(dialect)
  }

  #follow(dialect: Dialect): CallTrace {
    const reply = new Reply()
    return {
      read: (event) => dialect.read(event, reply),
      end: (model, usage) => this.#writeReply(reply, model, usage),
      fail: (content) => this.#write({ role: 'error', content }),
    }
  }

  #writeReply({ items, stopReason, isCut }: Reply, model: string, usage: Spend | null): void {
    this.#write({ role: 'model_response', model, usage, ...(stopReason && { stop_reason: stopReason }) })
    if (isCut) this.#evidence.cut('trajectory.jsonl', 'the end of a very long reply is left out')
    if (items.some(({ role }) => role === 'tool_call')) this.#unanswered = []
    this.#history.addReply(items)
    // A reply that was cut or broke off may end in the middle of a secret.
    const isWhole = !isCut && stopReason !== null
    for (const item of items) this.#writeItem(isWhole ? item : this.#settled(item))
    this.lastReply = spokenIn(items)
  }

  #settled(item: Item): Item {
    const settled = (text: string): string => text.slice(0, this.#evidence.settledLength(text))
    if (item.role !== 'tool_call') return { ...item, text: settled(item.text) }
    return typeof item.arguments === 'string' ? { ...item, arguments: settled(item.arguments) } : item
  }

  #writeItem(item: Item): void {
    if (item.role === 'tool_call') {
      const id = item.id ?? `call-${++this.#madeUpIds}`
      if (item.id === null) this.#unanswered.push({ id, name: item.name })
      const parsed = argumentsOf(item.arguments)
      const given = isWritable(parsed) ? parsed : item.arguments
      this.#write({ role: 'tool_call', tool_call_id: id, tool_name: item.name, arguments: given })
    } else if (item.role === 'tool_result') {
      // An agent may give a result an id of its own, where the call had none.
      const index = this.#unanswered.findIndex(({ name }) => name === item.name)
      const id = (index >= 0 ? this.#unanswered.splice(index, 1)[0]?.id : item.id) ?? item.name ?? ''
      this.#write({ role: 'tool_result', tool_call_id: id, content: item.text, is_error: item.isError })
    } else if (item.text) this.#write({ role: item.role, content: item.text })
  }

  #write(line: WithoutSession<TrajectoryEntry>): void {
    this.#evidence.trace({ session_id: this.#session, timestamp: new Date().toISOString(), ...line })
  }
}
