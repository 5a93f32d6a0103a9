import { once } from 'node:events'
import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { StringDecoder } from 'node:string_decoder'
import { createParser } from 'eventsource-parser'
import type { JsonObject } from '../contracts/json.ts'
import { catchUp } from '../environments/clock/runner-time.ts'
import { asObjects, parseObject } from '../input/json.ts'
import { decoderFor, MAX_BODY_BYTES, objectsIn } from './bodies.ts'
import type { Reading } from './reading.ts'
import { replyHeaders } from './send.ts'
import type { CallTimer } from './silence.ts'
import type { Incoming } from './taped.ts'

/** Events that only hold the connection open. Like comments, they do not end a silence. */
const KEEP_ALIVE = ['ping', 'keepalive']

export interface Relay {
  reading: Reading
  key: string | null
  /** True if the request asked for events. Some servers send them under another content type. */
  streams: boolean
  /** True if only the gateway asked for usage. Code that reads `choices[0]` would fail on that chunk, so it is held back. */
  hidesUsage: boolean
  /** Aborts when the agent has gone. */
  gone: AbortSignal
  timer: CallTimer
  /** Called with each piece of the body, decoded. */
  onText(text: string): void
  /** Called with each event of a stream that is JSON, or with the whole reply. */
  onJson(json: JsonObject): void
  /** Called for each event of a stream. */
  onEvent(): void
  /** Called once the reply is read, and before its last bytes go out, so that the next call finds this one counted. */
  onRead(): void
}

/** Passes a good reply on as it comes, at the agent's pace, and reads it on the way. */
export async function relay(
  { statusCode, headers, body, condensed }: Incoming,
  response: ServerResponse,
  { reading, key, streams, hidesUsage, gone, timer, onText, onJson, onEvent, onRead }: Relay,
): Promise<void> {
  const type = String(headers['content-type'])
  const streamed = /event-stream/i.test(type) || (streams && !/json/i.test(type))
  const rewritten = streamed && hidesUsage
  let text = ''
  const events = createParser({
    maxBufferSize: MAX_BODY_BYTES,
    onEvent({ event, data }) {
      const json = parseObject(data)
      if (json) onJson(json)
      else if (data === '[DONE]') reading.close()
      if (!KEEP_ALIVE.includes(String(json?.type ?? event))) {
        timer.heard()
        onEvent()
      }
      if (!rewritten || (json?.usage && asObjects(json.choices).length === 0)) return
      text += `${event ? `event: ${event}\n` : ''}data: ${data.replaceAll('\n', '\ndata: ')}\n\n`
    },
    onComment(comment) {
      if (rewritten) text += `: ${comment}\n\n`
    },
  })
  const decode = textDecoder(headers, (piece) => {
    onText(piece)
    if (streamed) return events.feed(piece)
    // OpenRouter holds a connection open with white space.
    if (piece.trim()) timer.heard()
    if (text.length < MAX_BODY_BYTES) text += piece
  })
  const readWhole = (): void => {
    for (const part of objectsIn(text)) onJson(part)
    // An array is Gemini's stream in another form, so it too must give a finish reason.
    if (/^\s*\[/.test(text)) reading.closed = true
    else reading.close()
  }

  response.writeHead(statusCode, replyHeaders(headers, key, rewritten))
  if (streamed) response.flushHeaders()
  let remaining = Number(headers['content-length'])
  for await (const chunk of body) {
    // An agent that left during a pause must not seem to have got its reply.
    await catchUp()
    if (!condensed || !streamed || rewritten) await decode(chunk)
    else {
      events.feed(condensed.text)
      for (let left = condensed.fewer; left > 0; left--) onEvent()
    }
    remaining -= chunk.length
    if (remaining === 0 && !streamed) readWhole()
    if (reading.closed || remaining === 0) onRead()
    const ready = gone.aborted || response.write(rewritten ? text : chunk)
    if (rewritten) text = ''
    if (!ready) await timer.excluding(once(response, 'drain', { signal: gone }).catch(() => {}))
  }
  if (streamed) events.feed('\n\n')
  else if (!reading.closed) readWhole()
  onRead()
  response.end(rewritten ? text : undefined)
}

/** A function that takes a body's chunks, and resolves when the text of each has been handed over. */
function textDecoder(headers: IncomingHttpHeaders, take: (text: string) => void): (chunk: Buffer) => unknown {
  const utf8 = new StringDecoder()
  const decoder = decoderFor(headers)
  if (!decoder) return (chunk) => take(utf8.write(chunk))
  const pieces: Buffer[] = []
  decoder.on('data', (piece: Buffer) => pieces.push(piece))
  return async (chunk) => {
    await new Promise((resolve, reject) =>
      decoder.removeAllListeners('error').on('error', reject).write(chunk, resolve),
    )
    for (const piece of pieces.splice(0)) take(utf8.write(piece))
  }
}
