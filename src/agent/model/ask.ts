import { setTimeout as sleep } from 'node:timers/promises'
import { APICallError, type LanguageModelUsage } from 'ai'
import type { Spend } from '../../contracts/record.ts'
import { isOverlong } from '../../providers/errors.ts'
import { withoutKey } from '../../providers/keys.ts'
import type { Session } from '../session.ts'
import { callModel, type Reply, type Request } from './call.ts'

const FIRST_WAIT_MS = 500
const LONGEST_WAIT_MS = 60_000

/** A call that failed for good. */
export class ModelError extends Error {
  readonly overlong: boolean

  /** The reply's `body` may say more than the message does, as OpenRouter's does. */
  constructor(status: number | undefined, message: string, body = '') {
    super(status ? `provider error: status ${status}: ${message}` : `provider error: ${message}`)
    this.overlong = isOverlong(status ?? null, `${message} ${body}`)
  }
}

/** Every model call goes through here, so that each is tried again if it may pass, and each is counted. */
export async function ask(session: Session, request: Request, purpose?: 'compaction' | 'refinement'): Promise<Reply> {
  const { tree, signal } = session
  const { endpoint, settings } = tree
  const count = (usage: Spend, stop_reason: string): void => {
    tree.spend(usage)
    session.record({ role: 'model_response', model: `${endpoint.provider}/${endpoint.id}`, usage, stop_reason })
  }
  for (let attempt = 0; ; attempt++) {
    let accepted = false
    const onAccepted = (): void => {
      accepted = true
    }
    try {
      const reply = await callModel(endpoint, settings, { ...request, onAccepted }, signal)
      // This line opens the turn that the words and the calls belong to.
      count(spendOf(reply.usage), purpose ?? reply.finishReason)
      if (reply.reasoningText) session.record({ role: 'reasoning', content: reply.reasoningText })
      if (reply.text) session.record({ role: purpose ? 'reasoning' : 'assistant', content: reply.text })
      if (![reply.finishReason, reply.rawFinishReason].includes('error') || reply.toolCalls.length > 0) return reply
      // Gemini ends so after a tool call that it could not read. That is no answer, though it has been counted.
      accepted = false
      throw new Error(`the reply ended with the finish reason "${reply.rawFinishReason}"`)
    } catch (error) {
      if (accepted) count(spendOf(), 'broken_off')
      signal.throwIfAborted()
      const http = APICallError.isInstance(error) && (error.statusCode ?? 0) >= 400 ? error : null
      const words = error instanceof Error ? error.message : JSON.stringify(error)
      const failure = new ModelError(http?.statusCode, withoutKey(words, endpoint.key), http?.responseBody)
      session.record({ role: 'error', content: failure.message })
      if (attempt >= settings.model_retries || failure.overlong || http?.isRetryable === false) throw failure
      const asked = Number(http?.responseHeaders?.['retry-after']) * 1000
      await sleep(Math.min(asked || FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS), null, { signal })
    }
  }
}

function spendOf({ inputTokens, inputTokenDetails, outputTokens }: Partial<LanguageModelUsage> = {}): Spend {
  const { cacheReadTokens, cacheWriteTokens } = inputTokenDetails ?? {}
  const unstated = inputTokens === undefined ? null : 0
  return {
    model_calls: 1,
    input_tokens: inputTokens === undefined ? null : inputTokens - (cacheReadTokens ?? 0) - (cacheWriteTokens ?? 0),
    output_tokens: outputTokens ?? null,
    cache_read_tokens: cacheReadTokens ?? unstated,
    cache_write_tokens: cacheWriteTokens ?? unstated,
    cost_usd: null,
  }
}
