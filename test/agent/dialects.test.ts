// What a provider needs to be sent back, and replies that only look like an answer.
import { expect, test } from 'vitest'
import { fail, frame, provider, reply } from '../gateway/provider.ts'
import { KEY, startAgent } from './support.ts'

const CALL = { index: 0, id: 'c', type: 'function', function: { name: 'repl', arguments: '{"code":"1 +"}' } }
const chat = (delta, finish_reason) => [{ choices: [{ index: 0, delta, finish_reason }] }, '[DONE]']

/** Gives the requests of a turn whose first replies are these events or functions. */
async function requestsAfter(model, ...first) {
  const upstream = await provider((call, response) => {
    const answer = first[call.index]
    if (!Array.isArray(answer)) return (answer ?? reply)(call, response)
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(answer.map(frame).join(''))
  })
  const flags = ['--model', model, '--api-key', KEY, '--base-url', upstream.url]
  const agent = await startAgent(flags, {}, { features: { repl: false } })
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'end_turn' })
  return upstream.calls.map(({ body }) => body)
}

test('OpenRouter gets its reasoning back, and its errors lead to another try and a compaction', async () => {
  const reasoning_details = [{ type: 'reasoning.encrypted', data: 'signed' }]
  const overlong = { message: 'Provider returned error', metadata: { raw: 'Input is too long for requested model.' } }
  const [, second, third, fourth] = await requestsAfter(
    'openrouter/google/gemini-3-pro',
    chat({ reasoning_details, tool_calls: [CALL] }, 'tool_calls'),
    chat({ content: 'Half an' }, 'error'),
    (_, response) => fail(response, 400, overlong),
  )
  expect(second.messages[2]).toMatchObject({ reasoning_details })
  expect(third).toEqual(second)
  expect(JSON.stringify(fourth.messages[1])).toContain('Summarise')
})

test("Gemini's compatible endpoint gets its signature back, and no blank text", async () => {
  const extra_content = { google: { thought_signature: 'signed' } }
  const first = chat({ content: '\n\n', tool_calls: [{ ...CALL, extra_content }] }, 'tool_calls')
  const [, second] = await requestsAfter('openai-compatible/gemini-3-pro', first)
  expect(second.messages[2]).toMatchObject({ content: null, tool_calls: [{ extra_content }] })
})

test("a server's full cache leads to another try, and no compaction", async () => {
  const [, second, third] = await requestsAfter(
    'openai-compatible/local',
    chat({ tool_calls: [CALL] }, 'tool_calls'),
    (_, response) => fail(response, 500, { message: 'Context size has been exceeded.' }),
  )
  expect(third).toEqual(second)
})
