import type { Spend, Usage } from '../contracts/record.ts'

export const NO_SPEND: Spend = {
  model_calls: 0,
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  cost_usd: 0,
}

export const NO_USAGE: Usage = { ...NO_SPEND, source: null, complete: true }

const FIELDS = Object.keys(NO_SPEND) as (keyof Spend)[]

export const UNKNOWN_SPEND = Object.fromEntries(FIELDS.map((field) => [field, null])) as Record<keyof Spend, null>

/** A sum with an unknown part is unknown. */
export function addSpend(a: Spend, b: Spend): Spend {
  const sum: Spend = { ...UNKNOWN_SPEND }
  for (const field of FIELDS) {
    const [left, right] = [a[field], b[field]]
    if (left !== null && right !== null) sum[field] = left + right
  }
  return sum
}

/** All the tokens that are known, cached ones included. */
export function totalTokens(spend: Spend): number {
  const parts = [spend.input_tokens, spend.output_tokens, spend.cache_read_tokens, spend.cache_write_tokens]
  return parts.reduce<number>((sum, part) => sum + (part ?? 0), 0)
}
