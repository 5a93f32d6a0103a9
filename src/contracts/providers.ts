/** The providers that the gateway and the built-in agent can call, with the variables in which their users keep settings. */
export const PROVIDER_VARIABLES = {
  anthropic: { keys: ['ANTHROPIC_API_KEY'], url: 'ANTHROPIC_BASE_URL' },
  google: { keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'], url: 'GOOGLE_GEMINI_BASE_URL' },
  // An agent on OpenRouter also gets OpenAI's variables, so OpenRouter comes first for whoever goes by those that are set.
  openrouter: { keys: ['OPENROUTER_API_KEY'], url: 'OPENROUTER_BASE_URL' },
  openai: { keys: ['OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
  'openai-compatible': { keys: ['OPENAI_COMPATIBLE_API_KEY', 'OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
} as const

export type Provider = keyof typeof PROVIDER_VARIABLES

export const PROVIDERS = Object.keys(PROVIDER_VARIABLES) as Provider[]

/** Some providers give 429 or 500 for a prompt that no wait would let through. */
const OVERLONG =
  /context[ _](length|window|size)|(prompt|input)( is)? too long|request too large|maximum number of tokens allowed/i
/** In a 429 or a 5xx, these words may as well tell of a rate limit or a timeout. */
const OVERLONG_IF_REFUSED =
  /too[ _]long|too many (input )?tokens|token[ _]limit|(prompt|input) (length|token count)|reduce the length/i

/** The first of a provider's key variables that is set, or null. */
export function usualKey(provider: Provider): string | null {
  return PROVIDER_VARIABLES[provider].keys.map((name) => process.env[name]?.trim()).find(Boolean) ?? null
}

/** A short key is a local server's placeholder, and redacting it would wreck ordinary text. */
export function isSecret(key: string | null | undefined): key is string {
  return typeof key === 'string' && key.length >= 8
}

/** Some providers quote the key that they turn down. */
export function withoutKey(text: string, key: string | null | undefined): string {
  return isSecret(key) ? text.replaceAll(key, '[REDACTED]') : text
}

/** True for a status that turns a request down, as against one that tells of a busy or broken service. */
export function isRefusal(status: number): boolean {
  return status >= 400 && status < 500 && status !== 408 && status !== 429
}

/** Whether a provider's error says that the prompt is too long. */
export function isOverlong(status: number, words: string): boolean {
  return status === 413 || OVERLONG.test(words) || (isRefusal(status) && OVERLONG_IF_REFUSED.test(words))
}
