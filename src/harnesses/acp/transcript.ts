import type { SessionEnd } from '../../contracts/harness.ts'
import { asAmount, asObject, asObjects, asText, type JsonObject } from '../../contracts/json.ts'
import type { ProviderError, Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry, WithoutSession } from '../../contracts/trajectory.ts'
import { NO_SPEND, UNKNOWN_SPEND } from '../../evidence/spend.ts'
import { MAX_LINE_BYTES } from '../json-lines.ts'
import { providerErrorFrom } from '../provider-error.ts'
import type { Setup } from '../setup.ts'
import type { Observer, Turn } from './description.ts'

const AUTH_REQUIRED = -32000
const REPLACED_CHARS = 8192
const PROVIDER_WORDS = /rate.?limit|overloaded|quota|api.?key|api error|provider/i

interface Speech {
  role: 'assistant' | 'reasoning'
  content: string
}

interface RunningCall {
  /** All its updates, merged: an agent may give the input later than the call. */
  fields: JsonObject
  /** The end of the output that later updates replaced, where a secret may have begun. */
  replaced: string
  traced: boolean
}

/** The trajectory, usage and outcome of a session, from ACP's own messages alone. */
export class Transcript implements Observer {
  readonly #setup: Setup
  readonly #write: (entry: TrajectoryEntry) => void
  readonly #started = Date.now()
  readonly #calls = new Map<string, RunningCall>()
  /** What was said since the last tool call. It is held until the next, so that redaction sees a secret whole. */
  readonly #speech: Speech[] = []
  #speechLength = 0
  #finalText: string | null = null
  #cost: number | null = null

  constructor(setup: Setup, write = (entry: TrajectoryEntry): void => setup.context.evidence.trace(entry)) {
    this.#setup = setup
    this.#write = write
    this.#trace({ role: 'session', parent_session_id: null, parent_tool_call_id: null })
  }

  prompted(content: string): void {
    this.#flush()
    this.#trace({ role: 'user', content })
  }

  update(update: JsonObject): void {
    const kind = update.sessionUpdate
    if (kind === 'agent_message_chunk') this.#say('assistant', update)
    else if (kind === 'agent_thought_chunk') this.#say('reasoning', update)
    else if (kind === 'tool_call' || kind === 'tool_call_update') this.#call(update)
    else if (kind === 'usage_update') this.#charge(asObject(update.cost))
  }

  working(): boolean {
    return this.#calls.size > 0
  }

  settled(): boolean {
    return true
  }

  async finish(turn: Turn): Promise<SessionEnd> {
    const { agent, session, context } = this.#setup
    this.#flush()
    for (const id of this.#calls.keys()) this.#traceCall(id)
    const tokens = tokensOf(turn.response)
    const usage = tokens || this.#cost !== null ? { ...(tokens ?? UNKNOWN_SPEND), cost_usd: this.#cost } : null
    // The meter has had the cost as it grew.
    if (usage) context.meter.report('agent', { ...usage, cost_usd: this.#cost === null ? null : 0 })
    if (!tokens) context.meter.markIncomplete('agent')
    if (usage) this.#trace({ role: 'model_response', model: agent.model, usage })
    if (turn.trouble) this.#trace({ role: 'error', content: turn.trouble })
    const root = { id: session.id, parent_session_id: null, parent_tool_call_id: null, usage }
    const end = turn.stopReason ?? (turn.trouble ? 'error' : null)
    return {
      finalText: this.#finalText,
      completion: turn.stopReason,
      providerError: providerErrorOf(turn),
      exitCode: turn.exitCode,
      sessions: [{ ...root, duration_seconds: (Date.now() - this.#started) / 1000, end }],
    }
  }

  #say(role: Speech['role'], update: JsonObject): void {
    if (this.#speechLength > MAX_LINE_BYTES) this.#flush()
    const content = asText(asObject(update.content).text)
    if (!content) return
    const last = this.#speech.at(-1)
    if (last?.role === role) last.content += content
    else this.#speech.push({ role, content })
    this.#speechLength += content.length
  }

  #flush(): void {
    const speech = this.#speech.splice(0)
    this.#speechLength = 0
    for (const role of ['assistant', 'reasoning']) {
      const own = speech.filter((line) => line.role === role)
      const contents = this.#setup.context.evidence.redactPieces(own.map(({ content }) => content))
      for (const [index, line] of own.entries()) line.content = contents[index] ?? ''
    }
    for (const line of speech) this.#trace(line)
    this.#finalText = speech.findLast(({ role }) => role === 'assistant')?.content ?? this.#finalText
  }

  #call(update: JsonObject): void {
    const id = asText(update.toolCallId)
    if (id === null || (update.sessionUpdate !== 'tool_call' && !this.#calls.has(id))) return
    if (update.sessionUpdate === 'tool_call') this.#flush()
    const call = this.#calls.get(id) ?? { fields: {}, replaced: '', traced: false }
    this.#calls.set(id, call)
    if (update.content ?? update.rawOutput)
      call.replaced = (call.replaced + resultOf(call.fields).join('')).slice(-REPLACED_CHARS)
    call.fields = {
      ...call.fields,
      ...Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null)),
    }
    const { status, rawInput } = call.fields
    const over = status === 'completed' || status === 'failed'
    if (over || (status === 'in_progress' && Object.keys(asObject(rawInput)).length > 0)) this.#traceCall(id)
    if (!over) return
    this.#calls.delete(id)
    const [, ...parts] = this.#setup.context.evidence.redactPieces([call.replaced, ...resultOf(call.fields)])
    this.#trace({ role: 'tool_result', tool_call_id: id, content: parts.join('\n'), is_error: status === 'failed' })
  }

  #traceCall(id: string): void {
    const call = this.#calls.get(id)
    if (!call || call.traced) return
    call.traced = true
    const { name, title, kind, rawInput, locations } = call.fields
    const tool_name = asText(name) ?? asText(title) ?? asText(kind) ?? 'tool'
    this.#trace({
      role: 'tool_call',
      tool_call_id: id,
      tool_name,
      arguments: rawInput ?? (locations ? { locations } : null),
    })
  }

  /** The cost is the session's running total. */
  #charge({ amount, currency }: JsonObject): void {
    const total = currency === 'USD' ? asAmount(amount) : null
    if (total === null || total < (this.#cost ?? 0)) return
    this.#setup.context.meter.report('agent', { ...NO_SPEND, model_calls: null, cost_usd: total - (this.#cost ?? 0) })
    this.#cost = total
  }

  #trace(line: WithoutSession<TrajectoryEntry>): void {
    this.#write({ session_id: this.#setup.session.id, timestamp: new Date().toISOString(), ...line })
  }
}

/** An error reply is the provider's only if something in it says so. Any other is the agent's own failure. */
export function providerErrorOf({ error, interrupted }: Turn): ProviderError | null {
  if (!error || interrupted) return null
  const found = providerErrorFrom(error.message)
  if (error.code >= 400 && error.code < 600) return { ...found, status: error.code }
  return found.status !== null || error.code === AUTH_REQUIRED || PROVIDER_WORDS.test(error.message) ? found : null
}

function tokensOf(response: JsonObject | null): Spend | null {
  const usage = asObject(response?.usage)
  if (asAmount(usage.inputTokens) === null && asAmount(usage.outputTokens) === null) return null
  return {
    ...UNKNOWN_SPEND,
    input_tokens: asAmount(usage.inputTokens),
    output_tokens: asAmount(usage.outputTokens),
    cache_read_tokens: asAmount(usage.cachedReadTokens),
    cache_write_tokens: asAmount(usage.cachedWriteTokens),
  }
}

function resultOf({ content, rawOutput }: JsonObject): string[] {
  const parts = asObjects(content).map((item) => asText(asObject(item.content).text) ?? JSON.stringify(item))
  return parts.length > 0 ? parts : [asText(rawOutput) ?? JSON.stringify(rawOutput) ?? '']
}
