import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { holds } from '../../src/gateway/backoff.ts'
import { MODELS, openGateway, TOKEN } from './open.ts'
import { fail, frame, KEY, provider, repliesTo, reply, USAGE } from './provider.ts'

const SSE = { 'content-type': 'text/event-stream' }
const PATIENT = { timeout: 60_000 }
const statusOf = async (sent) => {
  const response = await sent
  await response.arrayBuffer().catch(() => {})
  return response.status
}

describe('what is let through', () => {
  test.for([
    ['openai', 401, {}, { headers: { authorization: 'Bearer other' } }],
    ['openai', 404, {}, { path: '/v1/files' }],
    ['openai', 404, {}, { path: '/v1/chat/completions/x%2f..' }],
    ['openai', 404, {}, { method: 'PUT' }],
    ['openai', 400, {}, { body: '[' }],
    ['openai', 400, {}, { headers: { 'content-encoding': 'gzip' } }],
    ['openai', 413, {}, { headers: { 'content-encoding': 'gzip' }, body: gzipSync(Buffer.alloc(65 * 2 ** 20)) }],
    ['openai', 403, { model: 'gpt-5.5-pro' }],
    ['openai', 403, { web_search_options: {} }],
    ['openai', 403, { tools: [{ type: 'web_search_preview' }] }, { path: '/v1/responses' }],
    ['openai', 403, { tools: [{ type: 'shell', environment: { type: 'container_auto' } }] }, { path: '/v1/responses' }],
    ['openai', 403, { background: true }, { path: '/v1/responses' }],
    [
      'openai',
      200,
      { tools: [{ type: 'function', name: 'web_search' }, { type: 'shell' }] },
      { path: '/v1/responses' },
    ],
    ['openrouter', 403, { model: 'openai/gpt-5:online' }],
    ['openrouter', 403, { models: ['other/model'] }],
    ['openrouter', 403, { plugins: [{ id: 'web' }] }],
    ['anthropic', 403, { tools: [{ type: 'web_fetch_20250910' }] }],
    ['anthropic', 403, { mcp_servers: [{}] }],
    ['anthropic', 200, { tools: [{ name: 'web_search' }, { type: 'bash_20250124' }], mcp_servers: [] }],
    ['google', 403, { tools: { google_search: {} } }],
    ['google', 403, { tools: [{ functionDeclarations: [], codeExecution: {} }] }],
    ['google', 403, {}, { path: '/v1beta/models/gemini-other:generateContent' }],
    ['google', 200, { tools: [{ functionDeclarations: [] }] }],
  ])('%s answers %i to %j', async ([name, status, body, init]) => {
    const upstream = await provider()
    const gateway = await openGateway(name, upstream)
    expect(await statusOf(gateway.post(body, init))).toBe(status)
    expect(upstream.calls).toHaveLength(status === 200 ? 1 : 0)
    expect(await gateway.providerError()).toBeNull()
  })

  test('allowed models and tools pass, each priced as itself', async () => {
    const gateway = await openGateway('google', await provider(), {
      models: [MODELS.google, 'mine'],
      hostedTools: ['web_search'],
      prices: { 'google/mine': { input: 1000, output: 0 } },
    })
    const path = '/v1beta/models/mine:streamGenerateContent'
    expect(await statusOf(gateway.post({ tools: [{ googleSearch: {} }] }, { path }))).toBe(200)
    expect(gateway.meter.usage).toMatchObject({ ...USAGE, cost_usd: 1 })
  })

  test('a request keeps its bytes and headers, but nothing that names another account', async () => {
    const upstream = await provider()
    const gateway = await openGateway('google', upstream)
    const path = `/v1beta/models/${MODELS.google}:countTokens`
    const body = '{ "seed": 12345678901234567890 }'
    const headers = { authorization: '', 'x-mine': '1', 'x-goog-user-project': 'p' }
    await statusOf(gateway.post({}, { path: `${path}?key=${TOKEN}&alt=json`, body, headers }))
    expect(upstream.calls[0]).toMatchObject({ url: `${path}?alt=json`, raw: body, headers: { 'x-mine': '1' } })
    expect(upstream.calls[0].headers).not.toHaveProperty('x-goog-user-project')
    expect(gateway.meter.usage.model_calls).toBe(0)
  })

  test('a key that the provider quotes does not reach the agent', async () => {
    const upstream = await provider((_, response) => fail(response, 401, { message: `bad ${KEY}` }, { 'x-key': KEY }))
    const response = await (await openGateway('openai', upstream)).post()
    expect(JSON.stringify([await response.text(), ...response.headers])).not.toContain(KEY)
  })

  test("calls go through the host's proxy", async () => {
    const [proxy, upstream] = [await provider(), await provider()]
    for (const [name, value] of Object.entries({ http_proxy: proxy.url, no_proxy: '' })) vi.stubEnv(name, value)
    onTestFinished(() => vi.unstubAllEnvs())
    await statusOf((await openGateway('openai', upstream)).post())
    expect(proxy.calls.map(({ url }) => url)).toEqual([`${upstream.url}/v1/chat/completions`])
    expect(upstream.calls).toEqual([])
  })
})

describe('usage', () => {
  test('is the same, and the stream unchanged, wherever its bytes are split', async () => {
    const whole = Buffer.from(repliesTo('/messages', {}).events.map(frame).join('').replaceAll('\n', '\r\n'))
    const upstream = await provider(async ({ body }, response) => {
      response.writeHead(200, SSE)
      for (const [index, end] of [...body.cuts, whole.length].entries()) {
        response.write(whole.subarray(body.cuts[index - 1] ?? 0, end))
        await sleep(1)
      }
      response.end()
    })
    const gateway = await openGateway('anthropic', upstream)
    const property = fc.asyncProperty(fc.array(fc.nat(whole.length), { maxLength: 8 }), async (cuts) => {
      const before = gateway.meter.usage.output_tokens
      const response = await gateway.post({ cuts: cuts.sort((a, b) => a - b) })
      expect(await response.text()).toBe(whole.toString())
      expect(gateway.meter.usage.output_tokens - before).toBe(50)
    })
    await fc.assert(property, { seed: 7, numRuns: 30 })
  })

  test('is asked for on a chat stream, shown only to an agent that asked, and read after one that left', async () => {
    const gateway = await openGateway('openai', await provider((call, response) => reply(call, response, { gap: 30 })))
    const text = async (more) => (await gateway.post({ stream: true, ...more })).text()
    expect(await text()).toBe(repliesTo('/chat/', {}).events.map(frame).join(''))
    expect(await text({ stream_options: { include_usage: true } })).toContain('prompt_tokens')
    for await (const chunk of (await gateway.post({ stream: true })).body)
      if (Buffer.from(chunk).includes('"stop"')) break
    await gateway.providerError()
    expect(gateway.meter.usage).toMatchObject({ model_calls: 3, output_tokens: 150, complete: true })
  })

  test('is unknown from a server that will not give it, and the call still counts against a limit', async () => {
    const upstream = await provider((call, response) =>
      call.body.stream_options
        ? fail(response, 400, { message: 'unknown field stream_options' })
        : reply(call, response),
    )
    const gateway = await openGateway('openai', upstream, { limits: { tokens: 1000 } })
    const long = { stream: true, say: 'x'.repeat(4000) }
    expect([await statusOf(gateway.post(long)), await statusOf(gateway.post(long))]).toEqual([200, 402])
    expect(gateway.meter.usage).toMatchObject({ model_calls: 1, input_tokens: null, cost_usd: null, complete: false })
  })

  test("prices Anthropic's two caches apart, and gives null for a model with no price", async () => {
    const cache_creation = { ephemeral_5m_input_tokens: 600, ephemeral_1h_input_tokens: 400 }
    const usage = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 1000, cache_creation }
    const upstream = await provider((_, response) => response.end(JSON.stringify({ usage })))
    const gateway = await openGateway('anthropic', upstream, { models: [MODELS.anthropic, 'unheard-of'] })
    await statusOf(gateway.post())
    expect(gateway.meter.usage.cost_usd).toBeCloseTo((600 * 6.25 + 400 * 10) / 1e6, 9)
    await statusOf(gateway.post({ model: 'unheard-of' }))
    expect(gateway.meter.usage).toMatchObject({ cache_write_tokens: 2000, cost_usd: null, complete: true })
  })

  test('calls in flight count against the limit, and failed ones do not', async () => {
    const upstream = await provider((call, response) =>
      call.index === 0 ? fail(response, 500) : sleep(50).then(() => reply(call, response)),
    )
    const gateway = await openGateway('openai', upstream, { limits: { model_calls: 2 } })
    await statusOf(gateway.post())
    const statuses = await Promise.all([1, 2, 3, 4].map(() => statusOf(gateway.post())))
    expect(statuses.sort()).toEqual([200, 200, 402, 402])
    expect(gateway.meter.truncation).toBe('model_calls')
  })
})

describe('blame', () => {
  const error = (status, body) => (_, response) => fail(response, status, body)
  const inStream = (event) => (_, response) => response.writeHead(200, SSE).end(frame(event))
  const opening = repliesTo('/messages', {}).events[0]

  test.for([
    ['a bad key', 401, error(401)],
    ["Google's bad key", 400, error(400, { details: [{ reason: 'API_KEY_INVALID' }] })],
    ['no credit', 400, error(400, { message: 'Your credit balance is too low to go on' })],
    ['no quota', 429, error(429, { code: 'insufficient_quota' })],
    ['no such model', 404, error(404)],
    ['an overload in a stream', 529, inStream({ type: 'error', error: { type: 'overloaded_error' } })],
    ['a failed response', 500, inStream({ type: 'response.failed', response: { error: { code: 'server_error' } } })],
    ['a full cache in a stream', 500, inStream({ error: { code: 500, message: 'Context size has been exceeded.' } })],
    ["a proxy's error in a stream", 503, inStream({ error: { code: '503', type: 'invalid_request_error' } })],
    ['a stream that ends early', null, inStream(opening)],
    [
      'a stream that breaks',
      null,
      (_, response) => response.writeHead(200, SSE).write(frame(opening), () => response.destroy()),
    ],
    ['a dropped connection', null, (_, response) => response.destroy()],
    ['a page that is no reply', null, (_, response) => response.end('<html>')],
  ])("%s is the provider's, until a later call is answered", async ([, status, answer]) => {
    const upstream = await provider((call, response) => (call.index === 0 ? answer : reply)(call, response))
    const gateway = await openGateway('anthropic', upstream, { sideModels: ['side'] })
    await statusOf(gateway.post())
    await statusOf(gateway.post({ model: 'side' }))
    await statusOf(gateway.post({ model: 'refused' }))
    expect(await gateway.providerError()).toMatchObject({ status })
    await sleep(10)
    await statusOf(gateway.post())
    expect(await gateway.providerError(true)).toBeNull()
  })

  test.for([
    ['a bad request', error(400, { message: 'unknown field "colour"' })],
    ['a large request', error(413)],
    ['an overlong prompt as 429', error(429, { message: 'Request too large for gpt-5.5 on tokens per min' })],
    ['an overlong prompt in a stream', inStream({ type: 'error', code: 'context_length_exceeded' })],
  ])("%s is the agent's", async ([, answer]) => {
    const upstream = await provider((call, response) => (call.index === 0 ? reply : answer)(call, response))
    const gateway = await openGateway('openai', upstream)
    await statusOf(gateway.post())
    await statusOf(gateway.post())
    expect(await gateway.providerError()).toBeNull()
    expect(gateway.log.map(({ blame }) => blame)).toEqual([undefined, 'agent'])
  })
})

describe('a 429', () => {
  test('holds back every trial on the provider for Retry-After, off their clocks', async () => {
    let now = Math.ceil(performance.now())
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now)
    onTestFinished(() => clock.mockRestore())
    const upstream = await provider((call, response) =>
      call.index === 0 ? fail(response, 429, undefined, { 'retry-after': '1' }) : reply(call, response),
    )
    const open = () => openGateway('openai', upstream, { limits: { model_calls: 1 } })
    const [first, second] = [await open(), await open()]
    const pauses = [first, second].map(({ meter }) => vi.spyOn(meter, 'pause'))
    const session = (gateway) => gateway.meter.time(async () => ({ status: await statusOf(gateway.post()) }))
    const held = once(holds, 'hold')
    const sessions = [session(first)]
    expect((await held)[1]).toBe(1000)
    sessions.push(session(second))
    await expect.poll(() => pauses.map(({ mock }) => mock.calls.length), PATIENT).toEqual([1, 1])
    expect(upstream.calls).toHaveLength(1)
    now += 1000
    expect(await Promise.all(sessions)).toEqual([{ status: 200 }, { status: 200 }])
    for (const { meter, log } of [first, second]) {
      expect(meter).toMatchObject({ truncation: null, usage: USAGE, elapsedMs: 0, givenBackMs: 0 })
      expect(log[0].waited_ms).toBe(1000)
    }
    expect(await first.providerError(true)).toBeNull()
  })

  test('that lasts reaches the agent, whose retries then run out of time and leave no score', async () => {
    const upstream = await provider((_, response) => fail(response, 429, undefined, { 'retry-after-ms': '20' }))
    const gateway = await openGateway('openai', upstream, { limits: { time: 0.5 } })
    expect(await statusOf(gateway.post())).toBe(429)
    expect(upstream.calls).toHaveLength(6)
    await gateway.meter.time(async () => {
      while (!gateway.meter.signal.aborted) await statusOf(gateway.post())
      return {}
    })
    expect(await gateway.providerError()).toMatchObject({ status: 429 })
  })
})
