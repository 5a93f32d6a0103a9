import type { ModelInfo } from '@pydantic/genai-prices'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import type { Upstream } from './providers.ts'
import { NO_TOKENS, type Tokens } from './usage.ts'

export interface Pricer {
  knows(id: string): boolean
  /** In dollars; null if the model's price is unknown. */
  cost(id: string, tokens: Tokens): number | null
}

/** Prices calls by the suite's `prices`, else by what the provider says it charged, else by the bundled table. */
export async function pricerFor({ provider, baseUrl }: Upstream, prices: SuiteConfig['prices'] = {}): Promise<Pricer> {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices')
  // A server of one's own may call its model anything, so only a known address says whose prices apply.
  const table = findProvider(provider === 'openai-compatible' ? { providerApiUrl: baseUrl } : { providerId: provider })
  // The search for a model takes ten times as long as its pricing, so each is looked up once.
  const found = new Map<string, ModelInfo | undefined>()
  const cost = (id: string, tokens: Tokens): number | null => {
    const { input, output, cacheRead, cacheWrite } = tokens
    const own = prices[`${provider}/${id}`]
    if (own) {
      const cached = cacheRead * (own.cache_read ?? own.input) + cacheWrite * (own.cache_write ?? own.input)
      return (input * own.input + output * own.output + cached) / 1e6
    }
    if (provider === 'openrouter' && tokens.charged !== null) return tokens.charged
    if (!table) return null
    if (!found.has(id)) found.set(id, calcPrice({}, id, { provider: table })?.model)
    const model = found.get(id)
    if (!model) return null
    const usage = {
      input_tokens: input + cacheRead + cacheWrite,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      cache_write_1h_tokens: Math.min(cacheWrite, tokens.cacheWriteHour),
      web_searches: tokens.searches,
    }
    const priceContext = tokens.tier ? { service_tier: tokens.tier } : undefined
    return calcPrice(usage, id, { provider: { ...table, models: [model] }, priceContext })?.total_price ?? null
  }
  return { cost, knows: (id) => cost(id, NO_TOKENS) !== null }
}
