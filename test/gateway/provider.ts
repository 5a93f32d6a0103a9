import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { constants, createBrotliCompress, createGzip } from 'node:zlib'
import { onTestFinished } from 'vitest'

export const KEY = 'made-up-real-key-0123456789'
/** What every good reply below amounts to. */
export const USAGE = { model_calls: 1, input_tokens: 700, output_tokens: 50, cache_read_tokens: 300 }

/** A provider on loopback. `answer` gets each call, and by default replies in the format of its path. `tls` is a key and a certificate. */
export async function provider(answer = (call, response) => reply(call, response), tls = undefined) {
  const calls = []
  const server = (tls ? createTlsServer : createServer)(tls ?? {}, async (request, response) => {
    const raw = (await buffer(request)).toString()
    const { url, headers } = request
    const closed = once(response, 'close').then(() => response.writableFinished)
    const call = { url, headers, raw, body: JSON.parse(raw), at: performance.now(), index: calls.length, closed }
    calls.push(call)
    await answer(call, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    server.closeAllConnections()
  })
  const host = `127.0.0.1:${server.address().port}`
  return { calls, host, url: `${tls ? 'https' : 'http'}://${host}` }
}

export function fail(response, status, error = { message: 'no' }, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify({ error }))
}

/** `upTo` sends only that many events and leaves the stream open. */
export async function reply({ url, body }, response, { encoding, upTo, gap = 0 } = {}) {
  const { whole, events } = repliesTo(url, body)
  const streamed = body.stream || url.includes('alt=sse')
  response.setHeader('content-type', streamed ? 'text/event-stream' : 'application/json')
  let out = response
  if (encoding) {
    response.setHeader('content-encoding', encoding)
    out =
      encoding === 'br'
        ? createBrotliCompress({ flush: constants.BROTLI_OPERATION_FLUSH })
        : createGzip({ flush: constants.Z_SYNC_FLUSH })
    out.pipe(response)
  }
  if (!streamed) return out.end(JSON.stringify(url.includes(':stream') ? events : whole))
  for (const event of events.slice(0, upTo)) {
    out.write(frame(event))
    await sleep(gap)
  }
  if (upTo === undefined) out.end()
}

export function frame(event) {
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`
}

export function repliesTo(url, { model, stream_options }) {
  if (url.includes('/messages')) {
    const usage = { input_tokens: 700, cache_read_input_tokens: 300, cache_creation_input_tokens: 0, output_tokens: 50 }
    const message = { id: 'm', type: 'message', role: 'assistant', model, content: [] }
    return {
      whole: { ...message, content: [{ type: 'text', text: 'Süß' }], stop_reason: 'end_turn', usage },
      events: [
        { type: 'message_start', message: { ...message, usage: { ...usage, output_tokens: 1 } } },
        { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
        { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Süß' } },
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { input_tokens: null, output_tokens: 50 } },
        { type: 'message_stop' },
      ],
    }
  }
  if (url.includes('/chat/')) {
    const usage = {
      prompt_tokens: 1000,
      completion_tokens: 50,
      total_tokens: 1050,
      prompt_tokens_details: { cached_tokens: 300 },
    }
    return {
      whole: { choices: [{ message: { role: 'assistant', content: 'Süß' }, finish_reason: 'stop' }], usage },
      events: [
        { choices: [{ index: 0, delta: { content: 'Süß' } }] },
        { choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] },
        ...(stream_options?.include_usage ? [{ choices: [], usage }] : []),
        '[DONE]',
      ],
    }
  }
  if (url.includes('/responses')) {
    const usage = { input_tokens: 1000, output_tokens: 50, input_tokens_details: { cached_tokens: 300 } }
    const output = [{ type: 'message', content: [{ type: 'output_text', text: 'Süß' }] }]
    const whole = { object: 'response', error: null, output, usage }
    return {
      whole,
      events: [
        { type: 'response.created', response: { usage: null, error: null } },
        { type: 'response.output_text.delta', delta: 'Süß' },
        { type: 'response.completed', response: whole },
      ],
    }
  }
  const prompt = { promptTokenCount: 1000, cachedContentTokenCount: 300 }
  const part = (text, more) => [{ content: { role: 'model', parts: [{ text }] }, ...more }]
  const usageMetadata = { ...prompt, candidatesTokenCount: 20, thoughtsTokenCount: 30 }
  return {
    whole: { candidates: part('Süß', { finishReason: 'STOP' }), usageMetadata },
    events: [
      { candidates: part('Sü'), usageMetadata: prompt },
      { candidates: part('ß', { finishReason: 'STOP' }), usageMetadata },
    ],
  }
}
