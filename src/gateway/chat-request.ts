import type { Chat } from '../contracts/chat.ts'
import type { JsonObject } from '../contracts/json.ts'
import { asObject } from '../input/json.ts'
import { thinkingOptions } from '../providers/thinking.ts'
import type { DirectRequest } from './direct.ts'
import type { Upstream } from './providers.ts'
import type { Format } from './usage.ts'

/** Anthropic wants a limit, and its present models allow these. Thoughts count against it. */
const ANTHROPIC_MAX_TOKENS = { plain: 8192, thinking: 32_000 }

type Form = (chat: Chat, upstream: Upstream) => { format: Format; path: string; headers?: object; body: JsonObject }

const FORMS: Record<Upstream['api'], Form> = {
  openai: ({ system, messages, temperature, max_tokens, schema, thinking, body }, { id, provider }) => ({
    format: 'chat',
    path: '/v1/chat/completions',
    body: {
      model: id,
      messages: [...(system ? [{ role: 'system', content: system }] : []), ...messages],
      temperature,
      // OpenAI's reasoning models refuse the older name, and many other servers know no other.
      [provider === 'openai' ? 'max_completion_tokens' : 'max_tokens']: max_tokens,
      response_format: schema && { type: 'json_schema', json_schema: { name: 'reply', strict: true, schema } },
      ...(thinking && effortOf(provider, thinking === 'off' ? 'none' : thinking)),
      ...body,
    },
  }),
  anthropic({ system, messages, temperature, max_tokens, schema, thinking, body }, { id }) {
    const effort = thinking === 'off' ? undefined : thinking
    const output_config = {
      effort,
      format: schema && { type: 'json_schema', schema },
      ...asObject(body?.output_config),
    }
    return {
      format: 'messages',
      path: '/v1/messages',
      headers: { 'anthropic-version': '2023-06-01' },
      body: {
        model: id,
        system: system || undefined,
        messages,
        temperature,
        max_tokens: max_tokens ?? ANTHROPIC_MAX_TOKENS[effort ? 'thinking' : 'plain'],
        thinking: thinking && { type: effort ? 'adaptive' : 'disabled' },
        ...body,
        ...(Object.values(output_config).some(Boolean) && { output_config }),
      },
    }
  },
  google: ({ system, messages, temperature, max_tokens, schema, thinking, body }, { id }) => ({
    format: 'gemini',
    path: `/v1beta/models/${id}:generateContent`,
    body: {
      systemInstruction: system ? { parts: [{ text: system }] } : undefined,
      contents: messages.map(({ role, content }) => ({
        role: role === 'user' ? 'user' : 'model',
        parts: [{ text: content }],
      })),
      ...body,
      generationConfig: {
        temperature,
        maxOutputTokens: max_tokens,
        ...thinkingOptions('google', thinking).google,
        ...(schema && { responseMimeType: 'application/json', responseJsonSchema: schema }),
        ...asObject(body?.generationConfig),
      },
    },
  }),
}

function effortOf(provider: Upstream['provider'], effort: string): JsonObject {
  return provider === 'openrouter' ? { reasoning: { effort } } : { reasoning_effort: effort }
}

/** A chat as its provider takes it, under the gateway's token. */
export function chatRequest(chat: Chat, upstream: Upstream, token: string): DirectRequest & { format: Format } {
  const { format, path, headers, body } = FORMS[upstream.api](chat, upstream)
  const all = { 'content-type': 'application/json', 'x-api-key': token, ...headers }
  return { format, path, headers: all, body: JSON.stringify(body) }
}
