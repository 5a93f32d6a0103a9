import type { LanguageModel } from 'ai'
import type { Settings } from '../settings.ts'
import type { Endpoint } from './endpoint.ts'

/** Loads only the one provider that is used. */
export async function languageModel(
  { provider, id, baseUrl, key: apiKey }: Endpoint,
  { openai_api }: Settings,
  fetch: typeof globalThis.fetch,
): Promise<Exclude<LanguageModel, string>> {
  // The usual variables leave the API's version out of these two addresses.
  const versioned = (version: string): string | undefined =>
    !baseUrl || baseUrl.endsWith(version) ? baseUrl : baseUrl + version
  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic')
    return createAnthropic({ apiKey, fetch, baseURL: versioned('/v1') })(id)
  }
  if (provider === 'google') {
    const { createGoogleGenerativeAI } = await import('@ai-sdk/google')
    return createGoogleGenerativeAI({ apiKey, fetch, baseURL: versioned('/v1beta') })(id)
  }
  if (provider === 'openai') {
    const { createOpenAI } = await import('@ai-sdk/openai')
    return createOpenAI({ apiKey, fetch, baseURL: baseUrl })[openai_api ?? (baseUrl ? 'chat' : 'responses')](id)
  }
  if (provider === 'openrouter') {
    const { createOpenRouter } = await import('@openrouter/ai-sdk-provider')
    return createOpenRouter({ apiKey, fetch, baseURL: baseUrl, compatibility: 'strict' }).chat(id)
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
  // The SDK sends Gemini's thought signatures back only under this name, and Gemini 3 refuses a tool call without one.
  return createOpenAICompatible({ name: 'google', apiKey, fetch, baseURL: baseUrl ?? '', includeUsage: true })(id)
}
