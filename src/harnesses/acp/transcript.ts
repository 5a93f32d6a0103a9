import type { SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { ProviderError, Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry, WithoutSession } from '../../contracts/trajectory.ts'
import { NO_SPEND, totalTokens, UNKNOWN_SPEND } from '../../evidence/spend.ts'
import { asAmount, asObject, asText } from '../../input/json.ts'
import { blamesProvider, providerErrorFrom } from '../provider-error.ts'
import type { Setup } from '../setup.ts'
import { AUTH_REQUIRED } from './authentication.ts'
import type { Observer, Turn } from './description.ts'
import { Speech } from './speech.ts'
import { ToolCalls } from './tool-calls.ts'

/** The trajectory, usage and outcome of a session, from ACP's own messages alone. */
export class Transcript implements Observer {
  readonly #setup: Setup
  readonly #write: (entry: TrajectoryEntry) => void
  readonly #started = Date.now()
  readonly #calls: ToolCalls
  readonly #speech: Speech
  #cost: number | null = null

  constructor(setup: Setup, write = (entry: TrajectoryEntry): void => setup.context.evidence.trace(entry)) {
    this.#setup = setup
    this.#write = write
    this.#calls = new ToolCalls(setup.context.evidence, (line) => this.#trace(line))
    this.#speech = new Speech(setup.context.evidence, (line) => this.#trace(line))
    this.#trace({ role: 'session', parent_session_id: null, parent_tool_call_id: null })
  }

  prompted(content: string): void {
    this.#endTurn()
    this.#trace({ role: 'user', content })
  }

  update(update: JsonObject): void {
    const kind = update.sessionUpdate
    const text = asText(asObject(update.content).text)
    if (kind === 'agent_message_chunk') this.#speech.add('assistant', text, asText(update.messageId))
    else if (kind === 'agent_thought_chunk') this.#speech.add('reasoning', text, asText(update.messageId))
    else if (kind === 'tool_call' || kind === 'tool_call_update') this.#call(update)
    else if (kind === 'usage_update') this.#charge(asObject(update.cost))
  }

  answer(): string | null {
    return this.#speech.finalText
  }

  catchUp(): void {
    this.#speech.catchUp()
  }

  working(): boolean {
    return this.#calls.running
  }

  settled(): boolean {
    return true
  }

  async finish(turn: Turn): Promise<SessionEnd> {
    const { session, context } = this.#setup
    this.#endTurn()
    this.#calls.close()
    if (this.#speech.finalTextIsTooLong) context.evidence.cut('final text', 'left out: the last message is over 8 MiB')
    const tokens = tokensOf(turn.response)
    const usage = tokens || this.#cost !== null ? { ...(tokens ?? UNKNOWN_SPEND), cost_usd: this.#cost } : null
    // The meter has had the cost as it grew.
    if (usage) context.meter.report('agent', { ...usage, cost_usd: this.#cost === null ? null : 0 })
    if (!tokens) context.meter.markIncomplete('agent')
    if (usage) this.#trace({ role: 'model_response', model: turn.model, usage })
    if (turn.trouble) this.#trace({ role: 'error', content: turn.trouble })
    const root = { id: session.id, parent_session_id: null, parent_tool_call_id: null, usage }
    const end = turn.stopReason ?? (turn.trouble ? 'error' : null)
    return {
      finalText: this.#speech.finalText,
      completion: turn.stopReason,
      providerError: providerErrorOf(turn),
      exitCode: turn.exitCode,
      sessions: [{ ...root, duration_seconds: (Date.now() - this.#started) / 1000, end }],
    }
  }

  #endTurn(): void {
    this.#calls.endTurn()
    this.#speech.end(true)
  }

  #call(update: JsonObject): void {
    const id = asText(update.toolCallId)
    if (id === null) return
    if (this.#calls.isNew(id, update)) this.#speech.end()
    this.#calls.update(id, update)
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
  return error.code === AUTH_REQUIRED || blamesProvider(error.message) ? found : null
}

function tokensOf(response: JsonObject | null): Spend | null {
  const usage = asObject(response?.usage)
  if (asAmount(usage.inputTokens) === null && asAmount(usage.outputTokens) === null) return null
  const spend = {
    ...UNKNOWN_SPEND,
    input_tokens: asAmount(usage.inputTokens),
    output_tokens: asAmount(usage.outputTokens),
    cache_read_tokens: asAmount(usage.cachedReadTokens),
    cache_write_tokens: asAmount(usage.cachedWriteTokens),
  }
  // Only the total shows whether an agent has left its thoughts out of its output.
  const thoughts = asAmount(usage.thoughtTokens) ?? 0
  if (spend.output_tokens !== null && usage.totalTokens === totalTokens(spend) + thoughts)
    spend.output_tokens += thoughts
  return spend
}
