import type { SuiteConfig } from '../contracts/suite-schema.ts'
import { pricerFor } from './prices.ts'
import type { Upstream } from './providers.ts'
import { NO_TOKENS } from './usage.ts'

/** So few that no price for long prompts applies. */
const SAMPLE = 1000

/** Dollars for a million tokens of a model's input, output, cache reads and cache writes. Undefined if they are unknown. */
export async function ratesOf(upstream: Upstream, prices: SuiteConfig['prices']): Promise<number[] | undefined> {
  const pricer = await pricerFor(upstream, prices)
  if (!pricer.knows(upstream.id)) return undefined
  return ['input', 'output', 'cacheRead', 'cacheWrite'].map((kind) => {
    const usd = pricer.cost(upstream.id, { ...NO_TOKENS, [kind]: SAMPLE }) ?? 0
    return Number(((usd * 1e6) / SAMPLE).toPrecision(9))
  })
}
