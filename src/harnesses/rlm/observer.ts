import { REPORT_KEY, type Report } from '../../contracts/built-in-agent.ts'
import type { SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { SessionRecord, Spend } from '../../contracts/record.ts'
import { addSpend, NO_SPEND } from '../../evidence/spend.ts'
import { pricerFor } from '../../gateway/prices.ts'
import { upstreamOf } from '../../gateway/providers.ts'
import { NO_TOKENS } from '../../gateway/usage.ts'
import { asAmount, asObject, asText } from '../../input/json.ts'
import type { Observer, Turn } from '../acp/description.ts'
import { providerErrorOf } from '../acp/transcript.ts'
import type { Setup } from '../setup.ts'

type Price = (spend: Spend) => number | null

/** Takes the trajectory and the sessions from the agent's own reports, which cover every descendant. */
export class ReportObserver implements Observer {
  readonly prompted: () => void
  readonly #setup: Setup
  readonly #price: Price
  readonly #sessions = new Map<string, { record: SessionRecord & { usage: Spend }; started: number }>()
  #runningCalls = 0
  #finalText: string | null = null

  constructor(setup: Setup, price: Price, prompted: () => void) {
    this.#setup = setup
    this.#price = price
    this.prompted = prompted
  }

  update(update: JsonObject): void {
    const sent = asObject(asObject(update._meta)[REPORT_KEY])
    if (typeof sent.session_id !== 'string') return
    const report = sent as Report
    const { session, context } = this.#setup
    if (report.role === 'session') {
      const { session_id: id, parent_session_id, parent_tool_call_id } = report
      const record = { id, parent_session_id, parent_tool_call_id, duration_seconds: null, usage: NO_SPEND, end: null }
      this.#sessions.set(id, { record, started: Date.now() })
    }
    const known = this.#sessions.get(report.session_id)
    if (!known) return
    if (report.role === 'end') {
      this.#end(report.session_id, report.end)
      return
    }
    if (report.role === 'model_response') {
      report.usage = this.#spendOf(asObject(report.usage))
      known.record.usage = addSpend(known.record.usage, report.usage)
      if (!session.model) context.meter.report('agent', report.usage)
    }
    if (report.role === 'tool_call') this.#runningCalls++
    if (report.role === 'tool_result') this.#runningCalls--
    if (report.role === 'assistant' && report.session_id === session.id && asText(report.content)?.trim())
      this.#finalText = report.content
    context.evidence.trace(report)
  }

  answer(): string | null {
    return this.#finalText
  }

  working(): boolean {
    return this.#runningCalls > 0
  }

  /** The agent replies only when its descendants have ended. */
  settled(): boolean {
    return true
  }

  async finish(turn: Turn): Promise<SessionEnd> {
    const { session, context } = this.#setup
    const end = turn.stopReason ?? (turn.interrupted ? 'cancelled' : 'error')
    const providerError = providerErrorOf(turn)
    // The agent has reported a failed call itself.
    if (turn.trouble && !providerError && this.#sessions.has(session.id))
      context.evidence.trace({ session_id: session.id, role: 'error', content: turn.trouble })
    if (!turn.response && !turn.error) context.meter.markIncomplete('agent')
    for (const [id, { record }] of this.#sessions) if (record.end === null) this.#end(id, end)
    return {
      finalText: this.#finalText,
      completion: turn.stopReason,
      providerError,
      exitCode: turn.exitCode,
      sessions: [...this.#sessions.values()].map(({ record }) => record),
    }
  }

  #spendOf(usage: JsonObject): Spend {
    const spend = {
      model_calls: 1,
      input_tokens: asAmount(usage.input_tokens),
      output_tokens: asAmount(usage.output_tokens),
      cache_read_tokens: asAmount(usage.cache_read_tokens),
      cache_write_tokens: asAmount(usage.cache_write_tokens),
      cost_usd: null,
    }
    return { ...spend, cost_usd: this.#price(spend) }
  }

  /** To the agent, the gateway's refusal at a limit looks like any other failed call. */
  #end(id: string, given: string): void {
    const end = given === 'error' && this.#setup.context.meter.truncation ? 'cancelled' : given
    const known = this.#sessions.get(id)
    if (known) Object.assign(known.record, { end, duration_seconds: (Date.now() - known.started) / 1000 })
  }
}

/** Prices one call as the gateway does, so that the sessions' costs add up to the record's. */
export async function priceFor({ agent, context }: Setup): Promise<Price> {
  const upstream = upstreamOf(agent, false)
  if (!upstream) return () => null
  const pricer = await pricerFor(upstream, context.prices)
  return ({ input_tokens: input, output_tokens: output, cache_read_tokens, cache_write_tokens }) => {
    if (input === null || output === null) return null
    const cached = { cacheRead: cache_read_tokens ?? 0, cacheWrite: cache_write_tokens ?? 0 }
    return pricer.cost(upstream.id, { ...NO_TOKENS, input, output, ...cached })
  }
}
