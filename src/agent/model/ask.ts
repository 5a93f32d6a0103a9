import { setTimeout as sleep } from 'node:timers/promises'
import { APICallError, type LanguageModelUsage } from 'ai'
import { withoutKey } from '../../contracts/providers.ts'
import type { Spend } from '../../contracts/record.ts'
import type { Session } from '../session.ts'
import { callModel, type Reply, type Request } from './call.ts'

const FIRST_WAIT_MS = 500
const LONGEST_WAIT_MS = 60_000
const OVERLONG = /context.(length|window|size)|prompt is too long|too many tokens|input token count|maximum context/i

/** A call that failed for good. */
export class ModelError extends Error {
  readonly status: number | null

  constructor(status: number | null, message: string) {
    super(status === null ? `provider error: ${message}` : `provider error: status ${status}: ${message}`)
    this.status = status
  }

  get overlong(): boolean {
    return this.status === 413 || (this.status === 400 && OVERLONG.test(this.message))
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
      return reply
    } catch (error) {
      if (accepted) count(spendOf(), 'broken_off')
      signal.throwIfAborted()
      const http = APICallError.isInstance(error) && (error.statusCode ?? 0) >= 400 ? error : null
      const words = error instanceof Error ? error.message : JSON.stringify(error)
      const failure = new ModelError(http?.statusCode ?? null, withoutKey(words, endpoint.key))
      session.record({ role: 'error', content: failure.message })
      if (attempt >= settings.model_retries || http?.isRetryable === false) throw failure
      const asked = Number(http?.responseHeaders?.['retry-after']) * 1000
      await sleep(Math.min(asked || FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS), null, { signal })
    }
  }
}

function spendOf({ inputTokens, inputTokenDetails, outputTokens }: Partial<LanguageModelUsage> = {}): Spend {
  const { noCacheTokens, cacheReadTokens, cacheWriteTokens } = inputTokenDetails ?? {}
  const unstated = inputTokens === undefined ? null : 0
  return {
    model_calls: 1,
    input_tokens: noCacheTokens ?? inputTokens ?? null,
    output_tokens: outputTokens ?? null,
    cache_read_tokens: cacheReadTokens ?? unstated,
    cache_write_tokens: cacheWriteTokens ?? unstated,
    cost_usd: null,
  }
}
