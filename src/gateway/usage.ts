import { asAmount, asObject, asObjects, asText, isObject, type JsonObject } from '../contracts/json.ts'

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

/** What a reply has said so far, from its events or from its whole body. */
export class Reading {
  /** True once the model has stopped writing. Its usage may still follow. */
  finished = false
  /** True once a stream has sent its last event. */
  closed = false
  error: JsonObject | null = null
  readonly #format: Format
  #usage: JsonObject | null = null
  #tier: string | null = null

  constructor(format: Format) {
    this.#format = format
  }

  /** Null until the provider has stated any. */
  get tokens(): Tokens | null {
    return this.#usage && { ...NO_TOKENS, ...TOKENS[this.#format](this.#usage), tier: this.#tier }
  }

  add(event: JsonObject): void {
    const reply = asObject(event.message ?? event.response ?? event)
    const usage = reply.usage ?? reply.usageMetadata
    // Counts in a stream are running totals, and a later event may leave out or null what has not changed.
    if (isObject(usage)) {
      const stated = Object.entries(usage).filter(([, value]) => value !== null)
      if (stated.length > 0) this.#usage = { ...this.#usage, ...Object.fromEntries(stated) }
    }
    this.#tier = asText(reply.service_tier) ?? this.#tier
    const choices = asObjects(event.choices ?? event.candidates)
    const error = reply.error ?? choices[0]?.error ?? (event.type === 'error' ? event : null)
    if (error) this.error = isObject(error) ? error : { message: String(error) }
    this.closed ||= /^(message_stop|response\.(completed|incomplete|failed))$/.test(String(event.type))
    this.finished ||=
      this.closed ||
      event.type === 'message_delta' ||
      choices.some((choice) => choice.finish_reason || choice.finishReason) ||
      Boolean(asObject(event.promptFeedback).blockReason)
  }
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
  const cacheRead = count(usage, `${input}_details`, 'cached_tokens')
  const cacheWrite = count(usage, `${input}_details`, 'cache_write_tokens')
  return {
    input: Math.max(0, count(usage, input) - cacheRead - cacheWrite),
    output: count(usage, output),
    cacheRead,
    cacheWrite,
    charged: asAmount(usage.cost),
  }
}

function count(usage: JsonObject, ...path: string[]): number {
  return Math.round(asAmount(path.reduce<unknown>((value, key) => asObject(value)[key], usage)) ?? 0)
}
