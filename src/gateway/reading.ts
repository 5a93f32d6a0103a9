import type { JsonObject } from '../contracts/json.ts'
import { asObject, asObjects, asText, isObject } from '../input/json.ts'
import { type Format, isWhole, type Tokens, tokensIn } from './usage.ts'

/** The finish reasons by which a server says that it broke off. */
const BROKE_OFF = /^(error|insufficient_system_resource)$/
/** OpenRouter also gives "error" when a Gemini model writes a bad tool call, which is the model's own doing. */
const BAD_TOOL_CALL = /MALFORMED|TOOL_CALL/i

/** What a reply has said so far, from its events or from its whole body. */
export class Reading {
  /** True once the model has stopped writing. Its usage may still follow. */
  finished = false
  /** True once a stream has sent its last event. */
  closed = false
  error: JsonObject | null = null
  readonly #format: Format
  #usage: JsonObject = {}
  #tier: string | null = null
  #hasContent = false

  constructor(format: Format) {
    this.#format = format
  }

  /** Null until the provider has stated any. */
  get tokens(): Tokens | null {
    const tokens = tokensIn(this.#format, this.#usage)
    return tokens && { ...tokens, tier: this.#tier }
  }

  get hasWholeUsage(): boolean {
    return this.tokens !== null && isWhole(this.#format, this.#usage)
  }

  add(event: JsonObject): void {
    const reply = [event.message, event.response].find(isObject) ?? event
    const usage = reply.usage ?? reply.usageMetadata
    if (isObject(usage)) this.#usage = updated(this.#usage, usage)
    this.#tier = asText(reply.service_tier) ?? this.#tier
    const choices = asObjects(event.choices ?? event.candidates)
    const error = reply.error ?? choices[0]?.error ?? (event.type === 'error' ? event : null)
    if (error) this.error = isObject(error) ? error : { message: String(error) }
    this.error ??= errorInFinish(choices)
    this.#hasContent ||= choices.length > 0 || Array.isArray(reply.content ?? reply.output)
    this.closed ||= /^(message_stop|response\.(completed|incomplete|failed))$/.test(String(event.type))
    // Usage beside content is a running total. In a chunk of its own, it follows the model's last word.
    const isTrailer = this.#format === 'chat' && choices.length === 0 && isObject(usage) && Boolean(this.tokens?.output)
    this.finished ||=
      this.closed ||
      isTrailer ||
      event.type === 'message_delta' ||
      choices.some((choice) => choice.finish_reason || choice.finishReason) ||
      Boolean(asObject(event.promptFeedback).blockReason)
  }

  /** The provider says that this was all. That finishes the reply only if some of it came from a model. */
  close(): void {
    this.closed = true
    this.finished ||= this.#hasContent || this.tokens !== null
  }
}

/** Counts in a stream are running totals, and a later event may give nothing, null or 0 for what has not changed. */
function updated(known: JsonObject, stated: JsonObject): JsonObject {
  const entries = Object.entries(stated).map(([name, value]) => [
    name,
    isObject(value) ? updated(asObject(known[name]), value) : value || (known[name] ?? value),
  ])
  return { ...known, ...Object.fromEntries(entries) }
}

function errorInFinish(choices: JsonObject[]): JsonObject | null {
  const broken = choices.find(
    (choice) =>
      BROKE_OFF.test(asText(choice.finish_reason) ?? '') &&
      !BAD_TOOL_CALL.test(asText(choice.native_finish_reason) ?? ''),
  )
  return broken ? { message: `the reply ended with the finish reason "${broken.finish_reason}"` } : null
}
