import type { JsonObject } from '../contracts/json.ts'
import { asAmount, asObject, asObjects } from '../input/json.ts'

export type Format = 'messages' | 'chat' | 'responses' | 'gemini'

/** What one call used. `input` excludes cached tokens, and `output` includes reasoning. */
export interface Tokens {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
  /** The part of `cacheWrite` that is kept for an hour, at a higher price. */
  cacheWriteHour: number
  searches: number
  /** Dollars, where the provider states them. */
  charged: number | null
  tier: string | null
}

export const NO_TOKENS: Tokens = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  cacheWriteHour: 0,
  searches: 0,
  charged: null,
  tier: null,
}

/** Null if a reply's usage holds no count that we know. No call takes 0 tokens: servers that do not count say that. */
export function tokensIn(format: Format, usage: JsonObject): Tokens | null {
  const tokens = { ...NO_TOKENS, ...TOKENS[format](usage) }
  return tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite > 0 || tokens.charged !== null
    ? tokens
    : null
}

/** True if a reply's usage gives both what went in and what came out. */
export function isWhole(format: Format, usage: JsonObject): boolean {
  return NEEDED[format].every((names) => names.some((name) => asAmount(usage[name]) !== null))
}

/** One name of each list must be there. Gemini leaves out any count that is 0. */
const NEEDED: Record<Format, string[][]> = {
  messages: [['input_tokens'], ['output_tokens']],
  chat: [['prompt_tokens'], ['completion_tokens', 'total_tokens']],
  responses: [['input_tokens'], ['output_tokens', 'total_tokens']],
  gemini: [['promptTokenCount']],
}

const TOKENS: Record<Format, (usage: JsonObject) => Partial<Tokens>> = {
  messages(usage) {
    // Where the server compacts, the top-level counts leave that step out, and `iterations` lists every step.
    const steps = asObjects(usage.iterations).length > 0 ? asObjects(usage.iterations) : [usage]
    const sum = (...path: string[]): number => steps.reduce((total, step) => total + count(step, ...path), 0)
    return {
      input: sum('input_tokens'),
      output: sum('output_tokens'),
      cacheRead: sum('cache_read_input_tokens'),
      cacheWrite: sum('cache_creation_input_tokens'),
      cacheWriteHour: sum('cache_creation', 'ephemeral_1h_input_tokens'),
      searches: count(usage, 'server_tool_use', 'web_search_requests'),
    }
  },
  chat: (usage) => openaiTokens(usage, 'prompt_tokens', 'completion_tokens'),
  responses: (usage) => openaiTokens(usage, 'input_tokens', 'output_tokens'),
  gemini(usage) {
    const cacheRead = count(usage, 'cachedContentTokenCount')
    return {
      input: Math.max(0, count(usage, 'promptTokenCount') - cacheRead) + count(usage, 'toolUsePromptTokenCount'),
      output: count(usage, 'candidatesTokenCount') + count(usage, 'thoughtsTokenCount'),
      cacheRead,
    }
  },
}

function openaiTokens(usage: JsonObject, input: string, output: string): Partial<Tokens> {
  const cacheRead = count(usage, `${input}_details`, 'cached_tokens') || count(usage, 'prompt_cache_hit_tokens')
  const cacheWrite = count(usage, `${input}_details`, 'cache_write_tokens')
  const prompt = count(usage, input)
  return {
    input: Math.max(0, prompt - cacheRead - cacheWrite),
    // Some servers, such as xAI's, count reasoning in the total only.
    output: Math.max(count(usage, output), prompt > 0 ? count(usage, 'total_tokens') - prompt : 0),
    cacheRead,
    cacheWrite,
    charged: chargeIn(usage),
  }
}

/** With the user's own provider key, OpenRouter's `cost` is only its fee. Otherwise it includes the upstream cost. */
function chargeIn({ cost, is_byok, cost_details }: JsonObject): number | null {
  if (is_byok !== true) return asAmount(cost)
  const upstream = asAmount(asObject(cost_details).upstream_inference_cost)
  return upstream === null ? null : upstream + (asAmount(cost) ?? 0)
}

function count(usage: JsonObject, ...path: string[]): number {
  return Math.round(asAmount(path.reduce<unknown>((value, key) => asObject(value)[key], usage)) ?? 0)
}
