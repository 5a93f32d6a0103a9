import { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Answer, Chat } from '../contracts/chat.ts'
import type { ModelCompletion } from '../contracts/record.ts'
import { asObject, asText } from '../input/json.ts'
import { describeFailure } from './blame.ts'
import { objectsIn, readBody } from './bodies.ts'
import { chatRequest } from './chat-request.ts'
import type { DirectReply } from './direct.ts'
import type { Gateway } from './server.ts'
import { readReply } from './trajectory/index.ts'

/** The wait before each further try. */
const RETRY_MS = [250, 1000]
const CUT_SHORT = /^(length|max_tokens|model_context_window_exceeded)$/i
const REFUSED = /^(refusal|content_filter|safety|recitation|blocklist|prohibited_content|spii)$/i

/** Makes one call through a gateway, and tries again after a failure that may pass. */
export async function ask(gateway: Gateway, chat: Chat, signal: AbortSignal): Promise<Answer> {
  let answer = await askOnce(gateway, chat, signal)
  for (const wait of RETRY_MS) {
    if (!mayPass(answer)) break
    await sleep(wait, undefined, { signal }).catch(() => {})
    if (!signal.aborted) answer = await askOnce(gateway, chat, signal)
  }
  return answer
}

async function askOnce(gateway: Gateway, chat: Chat, signal: AbortSignal): Promise<Answer> {
  const { settings, blame } = gateway.traffic
  const request = chatRequest(chat, settings.upstream, settings.token)
  const reply = await gateway.call(request, signal)
  const { status } = reply
  const objects = objectsIn(await textOf(reply))
  const ofProvider = blame.error()
  if (ofProvider) return { failure: ofProvider, isProviders: true }
  const { error } = objects[0] ?? {}
  if (status === null || status >= 300 || error) {
    const message = asText(asObject(error).message ?? error) ?? 'no reply came'
    return { failure: { status, message: describeFailure({ status, error: { message } }) }, isProviders: false }
  }
  const { text, stopReason } = readReply(request.format, objects)
  return { text, completion: completionOf(stopReason ?? '') }
}

async function textOf({ headers, body }: DirectReply): Promise<string> {
  return String(headers['content-encoding'] ? await readBody(Readable.from(body), headers).catch(() => '') : body)
}

function mayPass(answer: Answer): boolean {
  if (!('failure' in answer && answer.isProviders)) return false
  const { status } = answer.failure
  return status === null || status === 408 || status === 429 || status >= 500
}

function completionOf(stopReason: string): ModelCompletion {
  return CUT_SHORT.test(stopReason) ? 'max_tokens' : REFUSED.test(stopReason) ? 'refusal' : 'end_turn'
}
