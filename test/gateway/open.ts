import { onTestFinished } from 'vitest'
import { pricerFor } from '../../src/gateway/prices.ts'
import { upstreamOf } from '../../src/gateway/providers.ts'
import { createGateway } from '../../src/gateway/server.ts'
import { TrialMeter } from '../../src/trial/meter.ts'
import { KEY } from './provider.ts'

export const TOKEN = 'token-of-this-trial'
export const MODELS = {
  anthropic: 'claude-opus-5',
  openai: 'gpt-5.5',
  google: 'gemini-2.5-pro',
  openrouter: 'openai/gpt-5',
}

/** A real gateway with a real meter, before a scripted provider. */
export async function openGateway(name, { url }, { limits = {}, prices = {}, base, ...settings } = {}) {
  const version = name.startsWith('open') ? '/v1' : ''
  const id = MODELS[name]
  const agent = { model: `openai-compatible/${id}`, base_url: url + (base ?? version), gateway: true, secrets: [] }
  const upstream = { ...upstreamOf(agent), provider: name, api: version ? 'openai' : name, key: KEY }
  const meter = new TrialMeter(limits, { signal: new AbortController().signal, budget: { spend() {} } })
  const log = []
  const gateway = createGateway({
    caller: 'agent',
    ...{ upstream, token: TOKEN, models: [id], sideModels: [], hostedTools: [], meter, timeLimit: limits.time },
    pricer: await pricerFor(upstream, prices),
    log: { write: (line) => log.push(JSON.parse(line)) },
    ...settings,
  })
  onTestFinished(() => gateway.close().then(() => meter.close()))
  const usual = { anthropic: '/v1/messages', google: `/v1beta/models/${id}:generateContent` }[name]
  const origin = `http://${await gateway.listen()}`
  return {
    meter,
    log,
    traffic: gateway.traffic,
    origin,
    baseUrl: origin + version,
    providerError: async (crashed = false) => (await gateway.endSession(crashed)).providerError,
    post: (body = {}, { path = usual ?? '/v1/chat/completions', headers = {}, ...init } = {}) =>
      fetch(origin + path, {
        method: 'POST',
        headers: { authorization: `Bearer ${TOKEN}`, ...headers },
        body: JSON.stringify({ model: id, ...body }),
        ...init,
      }),
  }
}
