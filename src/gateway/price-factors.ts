import type { Upstream } from './providers.ts'

const STANDARD_TIER = /^(default|auto|standard|on_demand|(traffic_type_)?unspecified)$/
/** The models whose fast mode Anthropic prices at twice their standard rates, caches included. */
const DOUBLE_WHEN_FAST = /claude-(opus-4-8|opus-5(-5)?|(fable|mythos)-5-2)($|[-@]\d{8})/
const GEMINI_TIERS: Record<string, number> = { flex: 0.5, priority: 1.8 }
/** Anthropic's surcharge for inference that is kept in the United States. */
const US_ONLY = 1.1

/** What a tier multiplies a model's standard rates by, for tiers that the bundled table lacks. Null if it is unknown. */
export function tierFactor(api: Upstream['api'], model: string, tier: string): number | null {
  if (STANDARD_TIER.test(tier)) return 1
  if (api === 'google') return GEMINI_TIERS[tier] ?? null
  return tier === 'fast' && DOUBLE_WHEN_FAST.test(model) ? 2 : null
}

export function regionFactor(region: string | null): number {
  return region === 'us' ? US_ONLY : 1
}
