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
