import type { Evidence } from '../../contracts/context.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { TrajectoryEntry, WithoutSession } from '../../contracts/trajectory.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'

const REPLACED_CHARS = 8192

type Write = (line: WithoutSession<TrajectoryEntry>) => void

interface Call {
  id: string
  /** Its updates, merged: an agent may give the input later than the call. */
  fields: JsonObject
  /** The end of the output that later updates replaced, where a secret may have begun. */
  replaced: string
  traced: boolean
  /** The end of the result that was written, once there is one. */
  ending?: string
}

/** Turns the updates of an agent's tool calls into `tool_call` and `tool_result` lines. */
export class ToolCalls {
  readonly #evidence: Evidence
  readonly #write: Write
  readonly #running = new Map<string, Call>()
  readonly #ended = new Map<string, Call>()

  constructor(evidence: Evidence, write: Write) {
    this.#evidence = evidence
    this.#write = write
  }

  get running(): boolean {
    return this.#running.size > 0
  }

  /** An id is new if no update had it, or if it is announced again after its call has ended. */
  isNew(id: string, update: JsonObject): boolean {
    return !this.#running.has(id) && (update.sessionUpdate === 'tool_call' || !this.#ended.has(id))
  }

  update(id: string, update: JsonObject): void {
    if (this.isNew(id, update)) {
      this.#traceLateOutput(this.#ended.get(id))
      this.#ended.delete(id)
      this.#running.set(id, { id, fields: {}, replaced: '', traced: false })
    }
    const call = this.#running.get(id) ?? (this.#ended.get(id) as Call)
    if (update.content ?? update.rawOutput)
      call.replaced = (call.replaced + resultOf(call.fields).join('')).slice(-REPLACED_CHARS)
    call.fields = {
      ...call.fields,
      ...Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null)),
    }
    if (this.#ended.has(id)) return
    const { status, rawInput } = call.fields
    const over = status === 'completed' || status === 'failed'
    if (over || (status === 'in_progress' && Object.keys(asObject(rawInput)).length > 0)) this.#traceCall(call)
    if (!over) return
    this.#running.delete(id)
    this.#ended.set(id, call)
    this.#traceResult(call)
  }

  /** Writes the output that came after its call's end. It is held, since more of it may follow. */
  endTurn(): void {
    for (const call of this.#ended.values()) this.#traceLateOutput(call)
  }

  /** Writes the calls that never ended. */
  close(): void {
    for (const call of this.#running.values()) this.#traceCall(call)
  }

  #traceCall(call: Call): void {
    if (call.traced) return
    call.traced = true
    const { name, title, kind, rawInput, locations } = call.fields
    this.#write({
      role: 'tool_call',
      tool_call_id: call.id,
      tool_name: asText(name) ?? asText(title) ?? asText(kind) ?? 'tool',
      arguments: rawInput ?? (locations ? { locations } : null),
    })
  }

  #traceLateOutput(call: Call | undefined): void {
    const ending = call && endingOf(call.fields)
    if (ending && ending !== call.ending) this.#traceResult(call)
  }

  #traceResult(call: Call): void {
    const { id, fields, replaced } = call
    const [, ...parts] = this.#evidence.redactPieces([replaced, ...resultOf(fields)])
    const is_error = fields.status === 'failed'
    this.#write({ role: 'tool_result', tool_call_id: id, content: parts.join('\n'), is_error })
    // A copy, since a slice would keep the whole output in memory.
    const ending = structuredClone(endingOf(fields))
    Object.assign(call, { fields: { status: fields.status }, replaced: ending, ending })
  }
}

function endingOf(fields: JsonObject): string {
  return resultOf(fields).join('').slice(-REPLACED_CHARS)
}

function resultOf({ content, rawOutput }: JsonObject): string[] {
  const parts = asObjects(content).map((item) => asText(asObject(item.content).text) ?? JSON.stringify(item))
  return parts.length > 0 ? parts : [asText(rawOutput) ?? JSON.stringify(rawOutput) ?? '']
}
