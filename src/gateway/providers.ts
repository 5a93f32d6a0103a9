import type { ModelChoice } from '../contracts/chat.ts'
import type { AgentSettings } from '../contracts/plan.ts'
import { PROVIDER_VARIABLES, PROVIDERS, type Provider } from '../contracts/providers.ts'
import { ConfigError } from '../input/errors.ts'
import { usualKey } from '../providers/keys.ts'

/** How a provider is called, and how an agent expects to call it. */
interface Service {
  baseUrl: string | null
  /** Logins that are not keys. An agent that has one among its `secrets` goes direct. */
  logins: string[]
  /** The wire format, which decides the endpoints and the header that carries the key. */
  api: 'anthropic' | 'openai' | 'google'
  /** Where an agent looks for the key and for the base URL. */
  keyVariables: [string, ...string[]]
  urlVariables: string[]
}

const OPENAI_KIND = {
  api: 'openai',
  logins: [],
  keyVariables: ['OPENAI_API_KEY'],
  urlVariables: ['OPENAI_BASE_URL'],
} satisfies Partial<Service>

const SERVICES: Record<Provider, Service> = {
  anthropic: {
    baseUrl: 'https://api.anthropic.com',
    logins: ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'],
    api: 'anthropic',
    keyVariables: ['ANTHROPIC_API_KEY'],
    urlVariables: ['ANTHROPIC_BASE_URL'],
  },
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    ...OPENAI_KIND,
  },
  google: {
    baseUrl: 'https://generativelanguage.googleapis.com',
    logins: ['GOOGLE_CLOUD_ACCESS_TOKEN', 'GOOGLE_APPLICATION_CREDENTIALS'],
    api: 'google',
    keyVariables: ['GEMINI_API_KEY'],
    urlVariables: ['GOOGLE_GEMINI_BASE_URL'],
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    ...OPENAI_KIND,
    keyVariables: ['OPENROUTER_API_KEY', 'OPENAI_API_KEY'],
    urlVariables: ['OPENROUTER_BASE_URL', 'OPENAI_BASE_URL'],
  },
  'openai-compatible': {
    baseUrl: null,
    ...OPENAI_KIND,
  },
}

export interface Upstream extends Omit<Service, 'baseUrl'> {
  provider: Provider
  id: string
  baseUrl: string
  /** The real key. A local server may need none. */
  key: string | null
  /** The key's variable, if the provider needs one and it is not set. */
  missingKey: string | null
}

/** Where the gateway sends an agent's model calls; null without a model, or if the calls go direct. */
export function upstreamOf(
  {
    model,
    base_url,
    gateway,
    secrets,
    key: own,
  }: Pick<AgentSettings, 'model' | 'base_url' | 'gateway' | 'secrets' | 'key'>,
  needsKey = true,
): Upstream | null {
  const [name = '', ...rest] = model?.split('/') ?? []
  const provider = PROVIDERS.find((known) => known === name)
  if (!provider && base_url)
    throw new ConfigError(`"base_url" needs a model of one of these providers: ${PROVIDERS.join(', ')}`)
  if (!provider || !gateway) return null
  const service = SERVICES[provider]
  if (service.logins.some((login) => secrets.includes(login))) return null
  const { keys, url } = PROVIDER_VARIABLES[provider]
  const baseUrl = (base_url ?? (process.env[url]?.trim() || service.baseUrl))?.replace(/\/+$/, '')
  if (!baseUrl) throw new ConfigError(`the model "${model}" needs a "base_url"`)
  if (!/^https?:\/\/[^?#@]+$/.test(baseUrl) || !URL.canParse(baseUrl))
    throw new ConfigError(
      `${base_url ? '"base_url"' : url} must be an http or https URL with no user, query or fragment`,
    )
  const key = own ?? usualKey(provider)
  const missingKey = key === null && service.baseUrl !== null ? (keys[0] as string) : null
  if (needsKey && missingKey)
    throw new ConfigError(`the model "${model}" needs ${keys[0]}. Set it in the environment or in .env.`)
  if (key && /[^ -~]/.test(key)) throw new ConfigError(`${keys[0]} holds a character that no key has`)
  return { ...service, provider, id: rest.join('/'), baseUrl, key, missingKey }
}

/** Where the calls of a judge or a simulated user go. They never go direct. */
export function sideUpstreamOf({ model, base_url = null }: ModelChoice, needsKey = true): Upstream {
  const upstream = upstreamOf({ model, base_url, gateway: true, secrets: [] }, needsKey)
  if (!upstream) throw new ConfigError(`"${model}" must be a model of one of these providers: ${PROVIDERS.join(', ')}`)
  return upstream
}

/** The ids of those of these `provider/id` names that belong to the upstream's provider. */
export function idsAt({ provider }: Upstream, models: string[]): string[] {
  return models.filter((model) => model.startsWith(`${provider}/`)).map((model) => model.slice(provider.length + 1))
}
