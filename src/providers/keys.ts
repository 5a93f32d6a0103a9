import { PROVIDER_VARIABLES, type Provider } from '../contracts/providers.ts'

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
