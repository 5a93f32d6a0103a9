import type { Spend } from '../contracts/record.ts'
import type { ModelRequest } from './admission.ts'
import type { GatewaySettings } from './settings.ts'
import { NO_TOKENS, type Tokens } from './usage.ts'

const BYTES_PER_TOKEN = 4

/**
 * Tells the meter of one call that the provider took on. Where its usage is not `whole`, a guess at the rest counts
 * against the limits: hanging up before the usage comes must not make calls free.
 */
export function chargeCall(
  { meter, pricer }: GatewaySettings,
  { model, body }: ModelRequest,
  { tokens, whole, events }: { tokens: Tokens | null; whole: boolean; events: number },
): Spend {
  const stated = tokens ?? NO_TOKENS
  const spend = {
    model_calls: 1,
    input_tokens: stated.input,
    output_tokens: stated.output,
    cache_read_tokens: stated.cacheRead,
    cache_write_tokens: stated.cacheWrite,
    cost_usd: pricer.cost(model, stated),
  }
  meter.report('gateway', spend)
  if (!whole) {
    const input = tokens ? 0 : Math.ceil(body.length / BYTES_PER_TOKEN)
    const output = Math.max(0, events - stated.output)
    meter.markIncomplete('gateway')
    meter.estimate(input + output, pricer.cost(model, { ...NO_TOKENS, input, output }) ?? 0)
  }
  return spend
}
