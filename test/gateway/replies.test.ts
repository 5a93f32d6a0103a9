// What the gateway makes of replies with status 200, in the shapes that servers really give them.
import { expect, test } from 'vitest'
import { openGateway } from './open.ts'
import { frame, provider } from './provider.ts'

const word = { choices: [{ delta: { content: '4' } }] }
const finish = (finish_reason, more) => ({ choices: [{ delta: {}, finish_reason, ...more }] })
const usage = { prompt_tokens: 10, completion_tokens: 2 }
const part = { candidates: [{ content: {} }], usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 2 } }
const stream = (...events) => ['text/event-stream', events.map(frame).join('')]
const whole = (body) => ['application/json', JSON.stringify(body)]

async function after(name, [type, text]) {
  const upstream = await provider((_, response) => response.writeHead(200, { 'content-type': type }).end(text))
  const gateway = await openGateway(name, upstream)
  await (await gateway.post()).text()
  return { error: await gateway.providerError(), usage: gateway.meter.usage }
}

test.for([
  ['a chat stream that stops with running usage', 'openai', stream({ ...word, usage })],
  ['a Gemini stream that stops with running usage', 'google', stream(part)],
  ['the same as an array', 'google', whole([part])],
  ['a stream of nothing', 'openai', stream('[DONE]')],
  ['the finish reason "error"', 'openrouter', stream(word, finish('error'), '[DONE]')],
  ['a server out of resources', 'openai', whole(finish('insufficient_system_resource'))],
  ['an object that is no reply', 'openai', whole({ code: 500, msg: 'server busy' })],
  ['one with empty fields', 'openai', whole({ choices: null, usage: { prompt_tokens: 0, completion_tokens: 0 } })],
])("%s is the provider's fault", async ([, name, answer]) => {
  expect(await after(name, answer)).toMatchObject({
    error: { message: expect.any(String) },
    usage: { complete: false },
  })
})

test.for([
  ['a stream that ends with its usage', 'openai', stream(word, { choices: [], usage })],
  ['a stream that only says that it is done', 'openai', stream(word, '[DONE]')],
  ['a bad tool call', 'openrouter', stream(finish('error', { native_finish_reason: 'MALFORMED_FUNCTION_CALL' }))],
  ['a filtered reply', 'openai', stream(finish('content_filter'))],
  ['a blocked prompt', 'google', whole({ promptFeedback: { blockReason: 'SAFETY' } })],
  ['an empty message', 'anthropic', whole({ content: [] })],
])('%s is an answer', async ([, name, answer]) => {
  expect((await after(name, answer)).error).toBeNull()
})

const unknown = { input_tokens: null, output_tokens: null, cost_usd: null, complete: false }
const upstreamCost = { ...usage, cost_details: { upstream_inference_cost: 1 } }

test.for([
  [{ prompt_tokens: 32, completion_tokens: 9, total_tokens: 135 }, { output_tokens: 103 }],
  [{ ...usage, total_tokens: 12, completion_tokens_details: { reasoning_tokens: 1 } }, { output_tokens: 2 }],
  [
    { ...usage, prompt_cache_hit_tokens: 9 },
    { input_tokens: 1, cache_read_tokens: 9, complete: true },
  ],
  [{ prompt_tokens: 10 }, { input_tokens: 10, complete: false }],
  [{ total_tokens: 500 }, unknown],
  [{ input_tokens: 500, output_tokens: 20 }, unknown],
  [{ prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 }, unknown],
  [{ ...upstreamCost, cost: 0.25, is_byok: true }, { cost_usd: 1.25 }],
  [{ ...upstreamCost, cost: 1, is_byok: false }, { cost_usd: 1 }],
  [{ ...usage, cost: 0, is_byok: true }, { cost_usd: expect.toSatisfy((fromTable) => fromTable > 0) }],
])('a chat reply that states the usage %j is counted as %j', async ([stated, expected]) => {
  expect(await after('openrouter', whole({ ...finish('stop'), usage: stated }))).toMatchObject({
    error: null,
    usage: expected,
  })
})

test('a reply that has a "message" in words keeps its usage', async () => {
  expect((await after('openai', whole({ ...finish('stop'), message: 'Success', usage }))).usage.input_tokens).toBe(10)
})

test.for([
  ['0 leaves a count as it was', { input_tokens: 0, cache_read_input_tokens: 0 }, 100, 50],
  ['any other number corrects it', { input_tokens: 30, cache_read_input_tokens: 120 }, 30, 120],
])('later in a stream, %s', async ([, later, input_tokens, cache_read_tokens]) => {
  const answer = stream(
    { type: 'message_start', message: { usage: { input_tokens: 100, cache_read_input_tokens: 50, output_tokens: 1 } } },
    { type: 'message_delta', usage: { ...later, output_tokens: 20 } },
  )
  expect((await after('anthropic', answer)).usage).toMatchObject({ input_tokens, cache_read_tokens, output_tokens: 20 })
})
