import type { IncomingHttpHeaders } from 'node:http'
import type { JsonObject } from '../contracts/json.ts'
import { asAmount, asObject, asObjects, asText, isObject } from '../input/json.ts'
import { type Format, isWhole, stepsIn, type Tokens } from './usage.ts'

/** The finish reasons by which a server says that it broke off. */
const BROKE_OFF = /^(error|insufficient_system_resource)$/
/** OpenRouter also gives "error" when a Gemini model writes a bad tool call, which is the model's own doing. */
const BAD_TOOL_CALL = /MALFORMED|TOOL_CALL/i
/** The parts of a reply that show a hosted tool whose fee is not in the usage. */
const PAID_TOOL = /^(web_search|file_search|code_interpreter|image_generation)_call$|code_execution_tool_result$/

/** What a reply has said so far, from its events or from its whole body. */
export class Reading {
  /** True once the model has stopped writing. Its usage may still follow. */
  finished = false
  /** True once a stream has sent its last event. */
  closed = false
  error: JsonObject | null = null
  usedPaidTool = false
  readonly #format: Format
  #modelInHeader: string | null = null
  #modelInBody: string | null = null
  #usage: JsonObject = {}
  #tier: string | null = null
  #hasContent = false

  constructor(format: Format) {
    this.#format = format
  }

  /** What each step of the call used. Empty until the provider has stated any. */
  get steps(): Tokens[] {
    const model = this.#modelInHeader ?? this.#modelInBody
    return stepsIn(this.#format, this.#usage).map((step) => ({
      ...step,
      model: step.model ?? model,
      tier: step.tier ?? this.#tier,
    }))
  }

  /** The model that answered, if the reply names it. An Anthropic stream opens under the first model's name, and may fall back. */
  get model(): string | null {
    const fallback = asObjects(this.#usage.iterations).find(({ type }) => type === 'fallback_message')
    return asText(fallback?.model) ?? this.#modelInHeader ?? this.#modelInBody
  }

  get hasWholeUsage(): boolean {
    return this.steps.length > 0 && isWhole(this.#format, this.#usage)
  }

  addHeaders(headers: IncomingHttpHeaders): void {
    // LiteLLM puts the name that was asked for in the body, whichever model it called.
    this.#modelInHeader = asText(headers['x-litellm-model-name']) || null
    this.#tier = asText(headers['x-gemini-service-tier'])
  }

  add(event: JsonObject): void {
    const reply = [event.message, event.response].find(isObject) ?? event
    const usage = reply.usage ?? reply.usageMetadata
    if (isObject(usage)) this.#usage = updated(this.#usage, usage)
    this.#tier = asText(reply.service_tier) ?? this.#tier
    const choices = asObjects(event.choices ?? event.candidates)
    this.#modelInBody = asText(reply.model ?? reply.modelVersion) || this.#modelInBody
    this.usedPaidTool ||= showsPaidTool(event, reply, choices)
    // llama.cpp gives what it took from its cache beside the usage.
    const cached = asAmount(asObject(reply.timings).cache_n)
    if (cached) this.#usage = { ...this.#usage, cached_tokens: cached }
    const error = reply.error ?? choices[0]?.error ?? (event.type === 'error' ? event : null)
    if (error) this.error = isObject(error) ? error : { message: String(error) }
    this.error ??= errorInFinish(choices)
    this.#hasContent ||= choices.length > 0 || Array.isArray(reply.content ?? reply.output)
    this.#hasContent ||= this.#format === 'embeddings' && Boolean(reply.data ?? reply.embedding ?? reply.embeddings)
    this.closed ||= /^(message_stop|response\.(completed|incomplete|failed))$/.test(String(event.type))
    // Usage beside content is a running total. In a chunk of its own, it follows the model's last word.
    const isTrailer =
      this.#format === 'chat' && choices.length === 0 && isObject(usage) && Boolean(this.steps[0]?.output)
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
    this.finished ||= this.#hasContent || this.steps.length > 0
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

function showsPaidTool(event: JsonObject, reply: JsonObject, choices: JsonObject[]): boolean {
  const parts = asObjects(reply.output ?? reply.content ?? [event.item ?? event.content_block])
  return (
    parts.some(({ type }) => PAID_TOOL.test(String(type))) ||
    choices.some(({ groundingMetadata, message, delta }) => {
      const cites = asObjects(asObject(message ?? delta).annotations).some(({ type }) => type === 'url_citation')
      return cites || Boolean(asObject(groundingMetadata).webSearchQueries)
    })
  )
}

function errorInFinish(choices: JsonObject[]): JsonObject | null {
  const broken = choices.find(
    (choice) =>
      BROKE_OFF.test(asText(choice.finish_reason) ?? '') &&
      !BAD_TOOL_CALL.test(asText(choice.native_finish_reason) ?? ''),
  )
  return broken ? { message: `the reply ended with the finish reason "${broken.finish_reason}"` } : null
}
