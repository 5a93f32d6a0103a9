import { generateText, type ModelMessage, type StepResult, streamText, type ToolSet } from 'ai'
import { thinkingOptions } from '../../providers/thinking.ts'
import type { Settings } from '../settings.ts'
import type { Endpoint } from './endpoint.ts'
import { languageModel } from './providers.ts'

// The SDK prints its warnings to stdout, which carries the protocol.
globalThis.AI_SDK_LOG_WARNINGS = false

export type Reply = StepResult<ToolSet>

export interface Request {
  system: string
  messages: ModelMessage[]
  tools?: ToolSet
  onText?(role: 'assistant' | 'reasoning', text: string): void
  /** The provider has taken the call, which from here on has a cost. */
  onAccepted?(): void
}

/** One request to the provider. It asks for a stream, and also takes a reply that comes whole. */
export async function callModel(
  endpoint: Endpoint,
  settings: Settings,
  { system, messages, tools, onText, onAccepted }: Request,
  abortSignal: AbortSignal,
): Promise<Reply> {
  let whole: Response | undefined
  const model = await languageModel(endpoint, settings, async (url, init) => {
    if (whole) return whole
    const response = await fetch(url, init)
    if (response.ok) onAccepted?.()
    if (!response.ok || !response.headers.get('content-type')?.includes('application/json')) return response
    whole = response
    throw new Error('the reply is not a stream')
  })
  const thinking = thinkingOptions(endpoint.provider, settings.thinking)
  const request = {
    model,
    system,
    messages: tools ? withCacheMark(messages) : messages,
    tools,
    abortSignal,
    maxRetries: 0,
    maxOutputTokens: settings.max_output_tokens,
    providerOptions: {
      ...thinking,
      openai: { ...thinking.openai, ...(model.provider === 'openai.responses' && { store: false }) },
    },
  }
  try {
    const stream = streamText({ ...request, onError: () => {} })
    for await (const part of stream.fullStream) {
      if (part.type === 'error') throw part.error
      if (part.type === 'text-delta') onText?.('assistant', part.text)
      if (part.type === 'reasoning-delta') onText?.('reasoning', part.text)
    }
    const [reply] = await stream.steps
    if (!reply || (reply.rawFinishReason === undefined && reply.usage.outputTokens === undefined))
      throw new Error('the reply broke off before its end')
    return reply
  } catch (error) {
    if (!whole) throw error
  }
  // This reads the reply that has already come, and sends nothing.
  const reply = (await generateText(request)).steps[0] as Reply
  if (reply.text) onText?.('assistant', reply.text)
  return reply
}

/** Anthropic caches a conversation only up to a mark. The others cache by themselves. */
function withCacheMark(messages: ModelMessage[]): ModelMessage[] {
  const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } }
  return messages.map((message, index) => (index === messages.length - 1 ? { ...message, providerOptions } : message))
}
