import type { ModelInfo, PriceContext } from '@pydantic/genai-prices'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import { bareName, isSameModel } from '../providers/model-names.ts'
import { regionFactor, tierFactor } from './price-factors.ts'
import { idsAt, type Upstream } from './providers.ts'
import { NO_TOKENS, type Tokens } from './usage.ts'

type Prices = NonNullable<SuiteConfig['prices']>

/** Dollars, and whether they are known to cover everything that was billed. */
export interface Price {
  usd: number
  whole: boolean
}

export interface Pricer {
  knows(id: string): boolean
  /** In dollars; null if the model's price is unknown. */
  cost(id: string, tokens: Tokens): number | null
  /** For one step of a call that asked for `id`. It goes by the model that answered, where `tokens` names one. */
  price(id: string, tokens: Tokens): Price | null
}

/** By provider and address. */
const tables = new Map<string, Promise<Pick<Pricer, 'price'>>>()

/** Prices calls by the suite's `prices`, else by what the provider says it charged, else by the bundled table. */
export async function pricerFor(upstream: Upstream, prices: Prices = {}): Promise<Pricer> {
  const { provider, api } = upstream
  const key = `${provider} ${upstream.baseUrl}`
  const loading = tables.get(key) ?? tableFor(upstream)
  tables.set(key, loading)
  const table = await loading
  const ownIds = idsAt(upstream, Object.keys(prices))
  const ownPrice = (id: string, tokens: Tokens): Price | null => {
    const rates = prices[`${provider}/${id}`]
    return rates ? priceAt(rates, tokens, tierFactor(api, id, tierOf(tokens))) : null
  }
  const price = (asked: string, tokens: Tokens): Price | null => {
    const served = tokens.model ?? asked
    const isAsked = isSameModel(served, asked)
    const candidates = [served, ...(isAsked ? [asked] : []), ...ownIds.filter((id) => isSameModel(id, served))]
    const ownId = candidates.find((id) => ownIds.includes(id))
    if (ownId) return ownPrice(ownId, tokens)
    // A name that only the suite has a price for is an alias, and that price is for whatever it stands for.
    if (ownIds.includes(asked) && !table.price(asked, NO_TOKENS)) return ownPrice(asked, tokens)
    if (provider === 'openrouter' && tokens.charged !== null) return { usd: tokens.charged, whole: true }
    const ofServed = table.price(served, tokens) ?? table.price(bareName(served), tokens)
    if (ofServed) return ofServed
    // Limits still have to hold, so a model of no known price counts as the one that was asked for.
    const ofAsked = ownPrice(asked, tokens) ?? table.price(asked, tokens)
    return ofAsked && { usd: ofAsked.usd, whole: ofAsked.whole && isAsked }
  }
  return { price, cost: (id, tokens) => price(id, tokens)?.usd ?? null, knows: (id) => price(id, NO_TOKENS) !== null }
}

function priceAt(rates: Prices[string], tokens: Tokens, factor: number | null): Price {
  const { input, output, cache_read = input, cache_write = input } = rates
  // Anthropic, whose cache this is, charges twice the input's rate for it.
  const { cache_write_1h = 2 * input } = rates
  const hour = Math.min(tokens.cacheWrite, tokens.cacheWriteHour)
  const cached = tokens.cacheRead * cache_read + (tokens.cacheWrite - hour) * cache_write + hour * cache_write_1h
  const standard = (tokens.input * input + tokens.output * output + cached) / 1e6
  return { usd: standard * (factor ?? 1) * regionFactor(tokens.region), whole: factor !== null && !tokens.searches }
}

async function tableFor({ provider, api, baseUrl }: Upstream): Promise<Pick<Pricer, 'price'>> {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices')
  // A server of one's own may call its model anything, so only a known address says whose prices apply.
  const table = findProvider(provider === 'openai-compatible' ? { providerApiUrl: baseUrl } : { providerId: provider })
  // The search for a model takes ten times as long as its pricing, so each is looked up once.
  const found = new Map<string, ModelInfo | undefined>()
  return {
    price(id, tokens) {
      if (!table) return null
      if (!found.has(id)) found.set(id, calcPrice({}, id, { provider: table })?.model)
      const model = found.get(id)
      if (!model) return null
      const { input, output, cacheRead, cacheWrite, searches } = tokens
      const usage = {
        input_tokens: input + cacheRead + cacheWrite,
        output_tokens: output,
        cache_read_tokens: cacheRead,
        cache_write_tokens: cacheWrite,
        cache_write_1h_tokens: Math.min(cacheWrite, tokens.cacheWriteHour),
      }
      const priceContext = variantFor(model, api, tierOf(tokens))
      const factor = priceContext ? 1 : tierFactor(api, model.id, tierOf(tokens))
      const options = { provider: { ...table, models: [model] }, priceContext }
      const ofTokens = calcPrice(usage, id, options)?.total_price ?? 0
      const ofSearches = searches > 0 ? (calcPrice({ web_searches: searches }, id, options)?.total_price ?? 0) : 0
      return {
        usd: ofTokens * (factor ?? 1) * regionFactor(tokens.region) + ofSearches,
        whole: factor !== null && (searches === 0 || ofSearches > 0),
      }
    },
  }
}

/** The table's own rates for a tier, if it has them. Gemini's flex tier costs what its batches do. */
function variantFor(model: ModelInfo, api: Upstream['api'], tier: string): PriceContext | undefined {
  const [key, value] = api === 'google' && tier === 'flex' ? ['processing', 'batch'] : ['service_tier', tier]
  return model.price_variants?.find(({ when }) => when[key] === value)?.when
}

function tierOf({ tier }: Tokens): string {
  return tier?.toLowerCase() ?? 'standard'
}
