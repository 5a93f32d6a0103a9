// Endpoints, fields and prices as the providers specify them, through their own SDKs where those have them.
import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import OpenAI, { AzureOpenAI } from 'openai'
import { describe, expect, test } from 'vitest'
import { areOneModel } from '../../src/providers/model-names.ts'
import { MODELS, openGateway, TOKEN } from './open.ts'
import { frame, KEY, provider } from './provider.ts'

const anthropic = ({ baseUrl }) => new Anthropic({ baseURL: baseUrl, apiKey: TOKEN, authToken: null })
const openai = ({ baseUrl }) => new OpenAI({ baseURL: baseUrl, apiKey: TOKEN })
const google = ({ baseUrl }) => new GoogleGenAI({ apiKey: TOKEN, vertexai: false, httpOptions: { baseUrl } })
const answering = (body, headers = {}) =>
  provider((_, response) =>
    response.writeHead(200, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body)),
  )

test.for([
  ['anthropic', (gateway) => anthropic(gateway).models.list(), (gateway, id) => anthropic(gateway).models.retrieve(id)],
  ['openrouter', (gateway) => openai(gateway).models.list(), (gateway, id) => openai(gateway).models.retrieve(id)],
  ['google', (gateway) => google(gateway).models.list(), (gateway, model) => google(gateway).models.get({ model })],
])('%s lists the models that the trial may use', async ([name, list, get]) => {
  const upstream = await provider()
  const gateway = await openGateway(name, upstream, { sideModels: ['side'] })
  const idOf = (model) => model.id ?? model.name.replace('models/', '')
  const listed = []
  for await (const model of await list(gateway)) listed.push(idOf(model))
  expect(listed).toEqual([MODELS[name], 'side'])
  expect(idOf(await get(gateway, MODELS[name]))).toBe(MODELS[name])
  await expect(get(gateway, 'other')).rejects.toMatchObject({ status: 404 })
  expect((await fetch(`${gateway.origin}/v1/models`)).status).toBe(401)
  expect(upstream.calls).toEqual([])
})

test.for([
  ['/openai', '/openai/deployments/gpt-5.5/chat/completions?api-version=2024-10-21'],
  ['/openai/v1', '/openai/v1/chat/completions?api-version=2024-10-21'],
])("Azure's SDK reaches a base of %s", async ([base, url]) => {
  const upstream = await provider()
  const gateway = await openGateway('openai', upstream, { base })
  const azure = (more) =>
    new AzureOpenAI({ baseURL: gateway.baseUrl, apiKey: TOKEN, apiVersion: '2024-10-21', ...more })
  await azure().chat.completions.create({ model: MODELS.openai, messages: [] })
  expect(upstream.calls).toMatchObject([{ url, headers: { 'api-key': KEY } }])
  for (const [deployment, model] of [
    ['other', MODELS.openai],
    [MODELS.openai, 'other'],
  ]) {
    const path = `/v1/deployments/${deployment}/chat/completions`
    expect((await gateway.post({ model }, { path })).status).toBe(403)
  }
})

test('embeddings are open for the models that the suite lists, and counted', async () => {
  const model = 'text-embedding-3-small'
  const upstream = await answering({
    model,
    data: [{ embedding: [0.5] }],
    usage: { prompt_tokens: 1e6, total_tokens: 1e6 },
  })
  const gateway = await openGateway('openai', upstream, { models: [MODELS.openai, model], embeddingModels: [model] })
  const embed = (model) => openai(gateway).embeddings.create({ model, input: 'a', encoding_format: 'float' })
  expect((await embed(model)).data[0].embedding).toEqual([0.5])
  await expect(embed(MODELS.openai)).rejects.toThrow('allow.models')
  expect(gateway.meter.usage).toMatchObject({ model_calls: 1, input_tokens: 1e6, cost_usd: 0.02, complete: true })
  expect(await gateway.providerError()).toBeNull()
})

test("Gemini's embeddings pass too, and with no stated usage are not complete", async () => {
  const model = 'gemini-embedding-001'
  const upstream = await answering({ embeddings: [{ values: [0.5] }] })
  const gateway = await openGateway('google', upstream, { models: [MODELS.google, model], embeddingModels: [model] })
  expect((await google(gateway).models.embedContent({ model, contents: 'a' })).embeddings).toEqual([{ values: [0.5] }])
  expect(gateway.meter.usage).toMatchObject({ model_calls: 1, cost_usd: null, complete: false })
  expect(await gateway.providerError()).toBeNull()
})

test.for([
  [
    200,
    { tools: ['computer_toolset_20260801', 'browser_toolset_20260801', 'wait_20261101'].map((type) => ({ type })) },
  ],
  [403, { fallbacks: 'default' }],
  [403, { fallbacks: ['other'] }],
  [403, { fallbacks: [{ model: 'other' }] }],
  [403, { context_window_fallbacks: [{ [MODELS.anthropic]: ['other'] }] }],
  [200, { fallbacks: [{ model: 'listed' }] }],
  [200, { fallbacks: null }],
  [403, { tools: [{ type: 'advisor_20260301', model: 'other' }] }],
  [200, { tools: [{ type: 'advisor_20260301', model: 'listed' }] }],
])('Anthropic: %i for %j', async ([status, body]) => {
  const allowed = { models: [MODELS.anthropic, 'listed'], hostedTools: ['advisor'] }
  expect((await (await openGateway('anthropic', await provider(), allowed)).post(body)).status).toBe(status)
})

describe('the price of a call', () => {
  const M = 1e6
  const chat = (usage, more) => ({
    choices: [{ finish_reason: 'stop' }],
    usage: { completion_tokens: 0, ...usage },
    ...more,
  })
  const message = (usage, more) => ({ content: [], usage: { input_tokens: M, output_tokens: 0, ...usage }, ...more })
  const gemini = (usage, more) => ({
    candidates: [{ finishReason: 'STOP', ...more }],
    usageMetadata: { promptTokenCount: 1e5, candidatesTokenCount: 1e5, ...usage },
  })
  const own = (model) => ({ prices: { [model]: { input: 10, output: 10, cache_read: 1, cache_write: 12.5 } } })
  const [ownGpt, ownOpus] = [own('openai/gpt-5.5'), own('anthropic/claude-opus-5')]
  const hour = { input_tokens: 0, cache_creation_input_tokens: M, cache_creation: { ephemeral_1h_input_tokens: M } }
  const step = (type, model) => ({ type, model, input_tokens: M, output_tokens: 0 })
  const iterations = [step('compaction'), step('advisor_message', 'claude-haiku-4-5'), step('message', null)]
  const details = (prompt_tokens_details) => ({ prompt_tokens: M, prompt_tokens_details })

  test.for([
    [
      'cache reads of a proxy',
      'openai',
      chat({ ...details({ cached_tokens: 0 }), cache_read_input_tokens: M }),
      1,
      true,
      ownGpt,
    ],
    ['its cache writes', 'openai', chat(details({ cache_creation_tokens: M })), 12.5, true, ownGpt],
    [
      'those for an hour',
      'openai',
      chat(details({ cache_creation_tokens: M, cache_creation_token_details: hour.cache_creation })),
      20,
      true,
      ownGpt,
    ],
    [
      'cache reads beside the prompt',
      'openai',
      chat({ prompt_tokens: 1e5, cache_read_input_tokens: M, total_tokens: 11e5 }),
      2,
      true,
      ownGpt,
    ],
    ["llama.cpp's cache", 'openai', chat({ prompt_tokens: M }, { timings: { cache_n: M } }), 1, true, ownGpt],
    ['another model', 'openai', chat({ prompt_tokens: M }, { model: 'gpt-5-mini' }), 0.25, true, ownGpt],
    [
      'one that only LiteLLM names',
      'openai',
      chat({ prompt_tokens: M }, { model: 'gpt-5.5' }),
      0.25,
      true,
      { headers: { 'x-litellm-model-name': 'azure/gpt-5-mini' } },
    ],
    ['a new snapshot', 'openai', chat({ prompt_tokens: 1e5 }, { model: 'gpt-5.5-2031-01-01' }), 0.5, true],
    ['a model with no price', 'openai', chat({ prompt_tokens: 1e5 }, { model: 'unheard-of' }), 0.5, false],
    [
      'a priced alias',
      'openai',
      chat({ prompt_tokens: M }, { model: 'gpt-5-mini' }),
      10,
      true,
      { ...own('openai/alias'), models: ['alias'], sent: { model: 'alias' } },
    ],
    ["OpenAI's flex tier", 'openai', chat({ prompt_tokens: 1e5 }, { service_tier: 'flex' }), 0.25, true],
    ['a tier with no price', 'openai', chat({ prompt_tokens: 1e5 }, { service_tier: 'scale' }), 0.5, false],
    ['sound', 'openai', chat({ prompt_tokens: 1e5, prompt_tokens_details: { audio_tokens: 9 } }), 0.5, false],
    ['iterations', 'anthropic', message({ iterations }), 5 + 1 + 5, true],
    ['fast mode', 'anthropic', message({ speed: 'fast', iterations }), 10 + 1 + 10, true],
    [
      'fast mode with a search',
      'anthropic',
      message({ speed: 'fast', server_tool_use: { web_search_requests: 100 } }),
      11,
      true,
    ],
    ['fast mode at no known price', 'anthropic', message({ speed: 'fast' }, { model: 'claude-haiku-4-5' }), 1, false],
    ['inference in the US', 'anthropic', message({ inference_geo: 'us' }), 5.5, true],
    ["an hour's cache at own prices", 'anthropic', message(hour), 20, true, ownOpus],
    [
      'the same with its own rate',
      'anthropic',
      message(hour),
      7,
      true,
      { prices: { 'anthropic/claude-opus-5': { input: 1, output: 1, cache_write_1h: 7 } } },
    ],
    [
      'a search at own prices',
      'anthropic',
      message({ server_tool_use: { web_search_requests: 1 } }),
      10,
      false,
      ownOpus,
    ],
    ["Gemini's standard tier", 'google', gemini({ serviceTier: 'standard' }), 1.125, true],
    ['its flex tier', 'google', gemini({ serviceTier: 'flex' }), 1.125 / 2, true],
    ['the same, unconfirmed', 'google', gemini({}), 1.125 / 2, true, { sent: { serviceTier: 'flex' } }],
    [
      'its priority tier',
      'google',
      gemini({}),
      1.125 * 1.8,
      true,
      { headers: { 'x-gemini-service-tier': 'priority' } },
    ],
    [
      'the same, not granted',
      'google',
      gemini({ serviceTier: 'standard' }),
      1.125,
      true,
      { sent: { serviceTier: 'priority' } },
    ],
    ['its search', 'google', gemini({}, { groundingMetadata: { webSearchQueries: ['a'] } }), 1.125, false],
  ])('with %s', async ([, name, answer, cost, complete, { headers, sent, ...settings } = {}]) => {
    const gateway = await openGateway(name, await answering(answer, headers), settings)
    await (await gateway.post(sent)).text()
    expect(gateway.meter.usage).toMatchObject({ cost_usd: expect.closeTo(cost, 9), complete })
  })

  test('that falls back within a stream goes by each model', async () => {
    const steps = [step('message', MODELS.anthropic), step('fallback_message', 'claude-haiku-4-5')]
    const events = [
      { type: 'message_start', message: message({}, { model: MODELS.anthropic }) },
      { type: 'message_delta', usage: { output_tokens: 0, iterations: steps } },
    ]
    const upstream = await provider((_, response) => response.end(events.map(frame).join('')))
    const gateway = await openGateway('anthropic', upstream, { models: [MODELS.anthropic, 'claude-haiku-4-5'] })
    await (await gateway.post({ stream: true })).text()
    expect(gateway.meter.usage).toMatchObject({ input_tokens: 2 * M, cost_usd: 6 })
    expect(gateway.traffic.served.facts).toEqual({
      served_models: ['claude-haiku-4-5'],
      served_for: { [MODELS.anthropic]: ['claude-haiku-4-5'] },
    })
  })
})

test.for([
  ['gpt-4o gpt-4o-2024-08-06 azure/GPT-4o', true],
  ['claude-3-5-haiku-latest claude-3-5-haiku-20241022', true],
  ['models/gemini-2.0-flash gemini-2.0-flash-001', true],
  ['gpt-4o gpt-4o-2024-05-13 gpt-4o-2024-08-06', false],
  ['gpt-4o gpt-4o-mini', false],
  ['claude-opus-5 claude-opus-5-5', false],
  ['qwen3:8b qwen3:14b', false],
])('%s are one model: %s', ([names, expected]) => {
  expect(areOneModel(names.split(' '))).toBe(expected)
})
