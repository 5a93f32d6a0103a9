import type { JsonObject } from '../contracts/json.ts'
import { asAmount, asObject, asObjects, asText } from '../input/json.ts'

export type Format = 'messages' | 'chat' | 'responses' | 'gemini' | 'embeddings'

/** What one step of a call used, and on which terms. `input` excludes cached tokens, and `output` includes reasoning. */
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
  /** The model, where the usage names one for this step. */
  model: string | null
  /** A service tier, or `fast` for Anthropic's fast mode. */
  tier: string | null
  region: string | null
  /** True if some tokens are sound or generated images, which cost more than text. */
  hasMedia: boolean
}

export const NO_TOKENS: Tokens = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  cacheWriteHour: 0,
  searches: 0,
  charged: null,
  model: null,
  tier: null,
  region: null,
  hasMedia: false,
}

/** Empty if a reply's usage holds no count that we know. No call takes 0 tokens: servers that do not count say that. */
export function stepsIn(format: Format, usage: JsonObject): Tokens[] {
  return STEPS[format](usage)
    .map((step) => ({ ...NO_TOKENS, ...step }))
    .filter((step) => step.input + step.output + step.cacheRead + step.cacheWrite > 0 || step.charged !== null)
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
  embeddings: [['prompt_tokens', 'total_tokens', 'promptTokenCount']],
}

const STEPS: Record<Format, (usage: JsonObject) => Partial<Tokens>[]> = {
  messages: anthropicSteps,
  chat: (usage) => [openaiTokens(usage, 'prompt_tokens', 'completion_tokens')],
  responses: (usage) => [openaiTokens(usage, 'input_tokens', 'output_tokens')],
  gemini: (usage) => [geminiTokens(usage)],
  embeddings: (usage) => [
    { input: firstCount(usage, 'prompt_tokens', 'total_tokens', 'promptTokenCount'), charged: chargeIn(usage) },
  ],
}

/** The top-level counts leave out compaction, advisors and models that declined. `iterations` lists every step. */
function anthropicSteps(usage: JsonObject): Partial<Tokens>[] {
  const steps = asObjects(usage.iterations).length > 0 ? asObjects(usage.iterations) : [usage]
  return steps.map((step, index) => ({
    input: count(step, 'input_tokens'),
    output: count(step, 'output_tokens'),
    cacheRead: count(step, 'cache_read_input_tokens'),
    cacheWrite: count(step, 'cache_creation_input_tokens'),
    cacheWriteHour: count(step, 'cache_creation.ephemeral_1h_input_tokens'),
    searches: index === steps.length - 1 ? count(usage, 'server_tool_use.web_search_requests') : 0,
    model: asText(step.model),
    tier: usage.speed === 'fast' && step.type !== 'advisor_message' ? 'fast' : null,
    region: asText(usage.inference_geo),
  }))
}

function openaiTokens(usage: JsonObject, input: string, output: string): Partial<Tokens> {
  const details = `${input}_details`
  // After OpenAI's own names come those of LiteLLM and other proxies of Anthropic, DeepSeek, Moonshot and Alibaba.
  const cacheRead = firstCount(
    usage,
    `${details}.cached_tokens`,
    'cache_read_input_tokens',
    'prompt_cache_hit_tokens',
    'cached_tokens',
  )
  const cacheWrite = firstCount(
    usage,
    `${details}.cache_write_tokens`,
    `${details}.cache_creation_tokens`,
    'cache_creation_input_tokens',
    `${details}.cache_creation_input_tokens`,
  )
  const prompt = count(usage, input)
  // A proxy may leave cached tokens out of the prompt, as Anthropic does. A prompt that is too small for them shows that.
  const inPrompt = [cacheRead + cacheWrite, cacheRead].find((cached) => cached <= prompt) ?? 0
  const allInput = prompt - inPrompt + cacheRead + cacheWrite
  return {
    input: prompt - inPrompt,
    // Some servers, such as xAI's, count reasoning in the total only.
    output: Math.max(count(usage, output), prompt > 0 ? count(usage, 'total_tokens') - allInput : 0),
    cacheRead,
    cacheWrite,
    cacheWriteHour: firstCount(
      usage,
      `${details}.cache_creation_token_details.ephemeral_1h_input_tokens`,
      'cache_creation.ephemeral_1h_input_tokens',
    ),
    charged: chargeIn(usage),
    hasMedia: firstCount(usage, `${details}.audio_tokens`, `${output}_details.audio_tokens`) > 0,
  }
}

function geminiTokens(usage: JsonObject): Partial<Tokens> {
  const cacheRead = count(usage, 'cachedContentTokenCount')
  const modalities = (details: unknown): unknown[] => asObjects(details).map(({ modality }) => modality)
  return {
    input: Math.max(0, count(usage, 'promptTokenCount') - cacheRead) + count(usage, 'toolUsePromptTokenCount'),
    output: count(usage, 'candidatesTokenCount') + count(usage, 'thoughtsTokenCount'),
    cacheRead,
    // Vertex AI gives the tier as `ON_DEMAND_FLEX` and the like.
    tier: asText(usage.serviceTier) ?? asText(usage.trafficType)?.replace('ON_DEMAND_', '') ?? null,
    hasMedia:
      modalities(usage.promptTokensDetails).includes('AUDIO') ||
      modalities(usage.candidatesTokensDetails).some((modality) => modality !== 'TEXT'),
  }
}

/** With the user's own provider key, OpenRouter's `cost` is only its fee. Otherwise it includes the upstream cost. */
function chargeIn({ cost, is_byok, cost_details }: JsonObject): number | null {
  if (is_byok !== true) return asAmount(cost)
  const upstream = asAmount(asObject(cost_details).upstream_inference_cost)
  return upstream === null ? null : upstream + (asAmount(cost) ?? 0)
}

function firstCount(usage: JsonObject, ...paths: string[]): number {
  return paths.map((path) => count(usage, path)).find(Boolean) ?? 0
}

function count(usage: JsonObject, path: string): number {
  return Math.round(asAmount(path.split('.').reduce<unknown>((value, key) => asObject(value)[key], usage)) ?? 0)
}
