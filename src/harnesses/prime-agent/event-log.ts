import type { Log } from '../../contracts/context.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { MAX_LINE_BYTES } from '../../files/line-splitter.ts'
import { asObject, parseObject } from '../../input/json.ts'
import { trailingObject } from '../json-lines.ts'
import { textOf } from './messages.ts'

const MESSAGE_UPDATE = '{"type":"message_update"'
const MAX_PARTIAL_OUTPUT = 1024 * 1024

/**
 * Keeps Prime's event stream in linear space. Each update repeats all that came before it, and the event that ends a
 * message or a tool call has the whole, so updates are kept, as one, only for what never ended.
 */
export class EventLog {
  /** True once something that may have been an event could not be read. */
  torn = false
  readonly #log: Log
  #message: string | null = null
  readonly #tools = new Map<unknown, { event: JsonObject; text: string }>()

  constructor(log: Log) {
    this.#log = log
  }

  /** Logs a line, and gives its event unless that is an update. A line that is no event costs only itself. */
  take(line: string | null): JsonObject | null {
    this.torn ||= line === null
    if (line === null) return this.#write({ type: 'dropped', reason: `a line of more than ${MAX_LINE_BYTES} bytes` })
    if (line.startsWith(MESSAGE_UPDATE) && line.endsWith('}}')) return this.#hold(line)
    const { stray = '', value: event } = trailingObject(line) ?? {}
    this.torn ||= (event ? stray : line).includes('{"')
    if (typeof event?.type !== 'string') return this.#write({ type: 'stray_output', text: line })
    if (stray.trim()) this.#write({ type: 'stray_output', text: stray })
    if (event.type === 'message_update') return this.#hold(line.slice(stray.length))
    if (event.type === 'tool_execution_update') return this.#holdOutput(event)
    if (event.type === 'tool_execution_end') this.#tools.delete(event.toolCallId)
    if (event.type === 'message_end' && asObject(event.message).role === 'assistant') this.#message = null
    this.#log.write(`${line.slice(stray.length)}\n`)
    return event
  }

  end(): void {
    if (this.#message) this.#write(parseObject(this.#message) ?? { type: 'stray_output', text: this.#message })
    for (const { event, text } of this.#tools.values()) {
      this.#write({ ...event, partialResult: { ...asObject(event.partialResult), content: [{ type: 'text', text }] } })
    }
  }

  #hold(line: string): null {
    this.#message = line
    return null
  }

  #holdOutput(event: JsonObject): null {
    const before = this.#tools.get(event.toolCallId)?.text ?? ''
    const text = textOf(asObject(event.partialResult))
    // An update holds either all the output so far, or only what is new.
    const appended = before.length < MAX_PARTIAL_OUTPUT ? before + text : before
    const all = text.startsWith(before) ? text : appended
    this.#tools.set(event.toolCallId, { event, text: all })
    return null
  }

  #write(event: JsonObject): null {
    this.#log.write(`${JSON.stringify(event)}\n`)
    return null
  }
}
