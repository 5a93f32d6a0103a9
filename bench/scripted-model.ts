import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'

export interface ScriptedModel {
  url: string
  calls(): number
  close(): void
}

/** Answers at once, in OpenAI's format. The model `judge` passes all work, and any other doubles the last message's first number. */
export async function serveModel(): Promise<ScriptedModel> {
  let calls = 0
  const server = createServer(async (request, response) => {
    const { model, messages } = JSON.parse(await text(request))
    const twice = 2 * Number(/\d+/.exec(JSON.stringify(messages.at(-1).content))?.[0])
    const content = JSON.stringify(model === 'judge' ? { reason: 'It is right.', score: 1 } : twice)
    const choices = [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }]
    const usage = { prompt_tokens: 12, completion_tokens: 2, total_tokens: 14 }
    calls++
    response.setHeader('content-type', 'application/json')
    response.end(JSON.stringify({ id: 'c', object: 'chat.completion', created: 1, model, choices, usage }))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    calls: () => calls,
    close: () => server.close().closeAllConnections(),
  }
}
