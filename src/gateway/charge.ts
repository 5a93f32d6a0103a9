import type { Spend } from '../contracts/record.ts'
import { addSpend, NO_SPEND } from '../evidence/spend.ts'
import type { ModelRequest } from './admission.ts'
import type { Pricer } from './prices.ts'
import type { Reading } from './reading.ts'
import type { GatewaySettings } from './settings.ts'
import type { Taping } from './taped.ts'
import { NO_TOKENS, type Tokens } from './usage.ts'

const BYTES_PER_TOKEN = 4

export interface Charge {
  /** Null if the provider stated none. */
  usage: Spend | null
  complete: boolean
}

/**
 * Tells the meter of one call that the provider took on. Where its usage is not whole, a guess at the rest counts
 * against the limits: hanging up before the usage comes must not make calls free.
 */
export function chargeCall(
  { meter, pricer }: GatewaySettings,
  { model, body, tier }: ModelRequest,
  reading: Reading,
  events: number,
  taping: Taping | null,
): Charge {
  const { steps } = reading
  let spend: Spend = { ...NO_SPEND, model_calls: 1 }
  let isPriceWhole = true
  for (const step of steps.length > 0 ? steps : [NO_TOKENS]) {
    const price = pricer.price(model, { ...step, tier: step.tier ?? tier })
    const hasFees = step.charged === null && (step.hasMedia || reading.usedPaidTool)
    if (price && (!price.whole || hasFees)) isPriceWhole = false
    spend = addSpend(spend, {
      model_calls: 0,
      input_tokens: step.input,
      output_tokens: step.output,
      cache_read_tokens: step.cacheRead,
      cache_write_tokens: step.cacheWrite,
      cost_usd: price?.usd ?? null,
    })
  }
  if (taping?.isReplayed) taping.call.waive(spend.cost_usd ?? 0)
  else if (taping && steps[0])
    taping.call.noteColdCache(coldCacheCost(pricer, model, steps[0], taping.call.cachedBefore))
  meter.report('gateway', spend)
  const isUsageWhole = reading.finished && reading.hasWholeUsage
  if (!isUsageWhole) {
    const input = steps.length > 0 ? 0 : Math.ceil(body.length / BYTES_PER_TOKEN)
    const output = Math.max(0, events - (spend.output_tokens ?? 0))
    const guess = pricer.cost(model, { ...NO_TOKENS, input, output }) ?? 0
    if (taping?.isReplayed) taping.call.waiveGuess(guess)
    meter.estimate(input + output, guess)
  }
  const complete = isUsageWhole && isPriceWhole
  if (!complete) meter.markIncomplete('gateway')
  return { usage: steps.length > 0 ? spend : null, complete }
}

/** How much less a call would have cost if the provider had read `cached` of its tokens from the cache. */
function coldCacheCost(pricer: Pricer, model: string, tokens: Tokens, cached: number): number {
  if (cached <= tokens.cacheRead) return 0
  const written = Math.min(tokens.cacheWrite, cached - tokens.cacheRead)
  const read = Math.min(tokens.input, cached - tokens.cacheRead - written)
  const cold = { ...tokens, charged: null }
  const warm = {
    ...cold,
    input: tokens.input - read,
    cacheWrite: tokens.cacheWrite - written,
    cacheWriteHour: Math.min(tokens.cacheWriteHour, tokens.cacheWrite - written),
    cacheRead: tokens.cacheRead + written + read,
  }
  return Math.max(0, (pricer.cost(model, cold) ?? 0) - (pricer.cost(model, warm) ?? 0))
}
