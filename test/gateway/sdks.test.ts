// The providers' own SDKs, through the gateway, to a scripted provider.
import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import OpenAI from 'openai'
import { describe, expect, test } from 'vitest'
import { MODELS, openGateway, TOKEN } from './open.ts'
import { KEY, provider, reply, USAGE } from './provider.ts'

const messages = [{ role: 'user', content: 'hi' }]
const openai = (baseURL) => new OpenAI({ baseURL, apiKey: TOKEN })

const SDKS = {
  messages: {
    name: 'anthropic',
    // 700 × $5 + 300 × $0.50 + 50 × $25, for each million
    cost: 0.0049,
    early: 700,
    call: (baseURL, stream, signal) =>
      new Anthropic({ baseURL, apiKey: TOKEN, authToken: null }).messages.create(
        { model: MODELS.anthropic, max_tokens: 99, messages, stream },
        { signal },
      ),
    text: (part) => part.content?.[0].text ?? part.delta?.text,
  },
  chat: {
    name: 'openai',
    cost: 0.00515,
    early: null,
    call: (url, stream, signal) =>
      openai(url).chat.completions.create({ model: MODELS.openai, messages, stream }, { signal }),
    text: ({ choices: [choice] }) => (choice.message ?? choice.delta).content,
  },
  responses: {
    name: 'openai',
    cost: 0.00515,
    early: null,
    call: (url, stream, signal) =>
      openai(url).responses.create({ model: MODELS.openai, input: 'hi', stream }, { signal }),
    text: (part) => part.output_text ?? part.delta,
  },
  gemini: {
    name: 'google',
    cost: 0.0014125,
    early: 700,
    call: (baseUrl, stream, abortSignal) =>
      new GoogleGenAI({ apiKey: TOKEN, vertexai: false, httpOptions: { baseUrl } }).models[
        stream ? 'generateContentStream' : 'generateContent'
      ]({ model: MODELS.google, contents: 'hi', config: { abortSignal } }),
    text: (part) => part.text,
  },
}

describe.for(Object.keys(SDKS))('%s', (format) => {
  const { name, cost, early, call, text } = SDKS[format]

  test.for([false, true].flatMap((stream) => [undefined, 'gzip', 'br'].map((encoding) => [stream, encoding])))(
    'is passed on and counted: stream %s, encoding %s',
    async ([stream, encoding]) => {
      const upstream = await provider((call, response) => reply(call, response, { encoding }))
      const gateway = await openGateway(name, upstream)
      const result = await call(gateway.baseUrl, stream)
      let said = ''
      for await (const part of stream ? result : [result]) said += text(part) ?? ''
      expect(said).toBe('Süß')
      expect(gateway.meter.usage).toMatchObject({ ...USAGE, cost_usd: expect.closeTo(cost, 9), complete: true })
      const sent = JSON.stringify(upstream.calls[0])
      expect([sent.includes(KEY), sent.includes(TOKEN)]).toEqual([true, false])
      expect(await gateway.providerError()).toBeNull()
    },
  )

  test.for([undefined, 'gzip'])(
    'is cancelled at the provider too, and counted as far as it got: %s',
    async (encoding) => {
      const upstream = await provider((call, response) => reply(call, response, { upTo: 1, encoding }))
      const gateway = await openGateway(name, upstream)
      const cancel = new AbortController()
      await (await call(gateway.baseUrl, true, cancel.signal))[Symbol.asyncIterator]().next()
      cancel.abort()
      expect(await upstream.calls[0].closed).toBe(false)
      expect(await gateway.providerError()).toBeNull()
      expect(gateway.meter.usage).toMatchObject({ model_calls: 1, input_tokens: early, complete: false })
    },
  )
})
