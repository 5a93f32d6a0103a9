import type { IncomingHttpHeaders } from 'node:http'
import { Readable } from 'node:stream'
import type { Dispatcher } from 'undici'
import type { JsonObject } from '../contracts/json.ts'
import type { CallTiming, PlayedReply, TapedCall } from '../contracts/replay.ts'
import type { ModelRequest } from './admission.ts'
import type { Reading } from './reading.ts'
import { contentOf } from './replay/content.ts'
import type { GatewaySettings } from './settings.ts'

/** All of a reply's headers that the gateway or an SDK goes by. The others name a request, an account or its quota. */
const KEPT_HEADERS = ['content-type', 'x-litellm-model-name', 'x-gemini-service-tier']
const MAX_CHARACTERS = 32 * 2 ** 20
/** How a request names an earlier reply that the provider has stored. */
const STORED_REPLY = /"(previous_response_id|item_reference|container)"/

/** What the provider gives, or a tape in its place. */
export type Incoming = Pick<Dispatcher.ResponseData, 'statusCode' | 'headers'> &
  Pick<PlayedReply, 'condensed'> & { body: Readable }

/** One call's way onto the attempt's tape: it collects a live reply, and keeps it if it could be replayed. */
export class Taping {
  readonly call: TapedCall
  /** True once the tape has answered it. */
  isReplayed = false
  #heard: { status: number; headers: Record<string, string>; text: string; firstMs: number } | null = null

  /** Null for an attempt that has no tape. */
  static of({ tape, caller, upstream }: GatewaySettings, request: ModelRequest, json: JsonObject): Taping | null {
    if (!tape) return null
    const { endpoint, model } = request
    const content = contentOf(upstream.provider, request, json)
    return new Taping(tape.begin({ caller, format: endpoint.format, model, content, missingKey: upstream.missingKey }))
  }

  private constructor(call: TapedCall) {
    this.call = call
  }

  /** The request goes out, perhaps not for the first time. */
  start(): void {
    this.#heard = null
  }

  hearHead(status: number, given: IncomingHttpHeaders, firstMs: number): void {
    const headers = Object.fromEntries(
      KEPT_HEADERS.flatMap((name) => (given[name] ? [[name, String(given[name])]] : [])),
    )
    this.#heard = { status, headers, text: '', firstMs }
  }

  hear(text: string): void {
    if (this.#heard && !this.isReplayed && this.#heard.text.length <= MAX_CHARACTERS) this.#heard.text += text
  }

  /** A whole reply is kept, and so is an error that the request itself brought about, and a call that was left. */
  end(facts: JsonObject, reading: Reading, request: ModelRequest, timing: CallTiming): void {
    const heard = this.#heard
    const isRefused = heard !== null && heard.status >= 400 && heard.status < 500
    if (
      !this.isReplayed &&
      isRefused &&
      heard.status !== 429 &&
      /not.found/i.test(heard.text) &&
      STORED_REPLY.test(String(request.body))
    )
      this.call.noteForgotten(String(facts.error))
    const isWhole = facts.error
      ? isRefused && facts.blame === 'agent'
      : reading.finished || (request.endpoint.free && !facts.abandoned)
    if (heard && isWhole && heard.text.length <= MAX_CHARACTERS) {
      const cachedTokens = reading.steps[0]?.cacheRead ?? 0
      this.call.keep({ ...heard, cachedTokens }, timing, heard.firstMs)
    } else if (this.isReplayed || (facts.abandoned && !facts.error)) this.call.keep(null, timing, timing.elapsedMs)
  }
}

export function asIncoming({ status, body, ...rest }: PlayedReply): Incoming {
  return { ...rest, statusCode: status, body: Readable.from(body) }
}
