import { ConfigError } from '../contracts/errors.ts'
import type { ModelAccess } from '../contracts/harness.ts'
import type { AgentSettings } from '../contracts/plan.ts'

interface Provider {
  baseUrl: string | null
  /** Where the host keeps the key; the first that is set counts. */
  hostKeys: string[]
  /** Where the host may name another address for the provider. */
  hostUrls: string[]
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
} satisfies Partial<Provider>

const PROVIDERS: Record<ModelAccess['provider'], Provider> = {
  anthropic: {
    baseUrl: 'https://api.anthropic.com',
    hostKeys: ['ANTHROPIC_API_KEY'],
    hostUrls: ['ANTHROPIC_BASE_URL'],
    logins: ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'],
    api: 'anthropic',
    keyVariables: ['ANTHROPIC_API_KEY'],
    urlVariables: ['ANTHROPIC_BASE_URL'],
  },
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    hostKeys: ['OPENAI_API_KEY'],
    hostUrls: ['OPENAI_BASE_URL'],
    ...OPENAI_KIND,
  },
  google: {
    baseUrl: 'https://generativelanguage.googleapis.com',
    hostKeys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    hostUrls: ['GOOGLE_GEMINI_BASE_URL'],
    logins: ['GOOGLE_CLOUD_ACCESS_TOKEN', 'GOOGLE_APPLICATION_CREDENTIALS'],
    api: 'google',
    keyVariables: ['GEMINI_API_KEY'],
    urlVariables: ['GOOGLE_GEMINI_BASE_URL'],
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    hostKeys: ['OPENROUTER_API_KEY'],
    hostUrls: ['OPENROUTER_BASE_URL'],
    ...OPENAI_KIND,
    keyVariables: ['OPENROUTER_API_KEY', 'OPENAI_API_KEY'],
    urlVariables: ['OPENROUTER_BASE_URL', 'OPENAI_BASE_URL'],
  },
  'openai-compatible': {
    baseUrl: null,
    hostKeys: ['OPENAI_COMPATIBLE_API_KEY', 'OPENAI_API_KEY'],
    hostUrls: ['OPENAI_BASE_URL'],
    ...OPENAI_KIND,
  },
}

export interface Upstream extends Omit<Provider, 'baseUrl'> {
  provider: ModelAccess['provider']
  id: string
  baseUrl: string
  /** The real key. A local server may need none. */
  key: string | null
}

/** Where the gateway sends an agent's model calls; null without a model, or if the calls go direct. */
export function upstreamOf({ model, base_url, gateway, secrets }: AgentSettings, needsKey = true): Upstream | null {
  const [name = '', ...rest] = model?.split('/') ?? []
  const provider = name as ModelAccess['provider']
  const known = Object.hasOwn(PROVIDERS, name) ? PROVIDERS[provider] : null
  if (!known && base_url)
    throw new ConfigError(`"base_url" needs a model of one of these providers: ${Object.keys(PROVIDERS).join(', ')}`)
  if (!known || !gateway || known.logins.some((login) => secrets.includes(login))) return null
  const baseUrl = (base_url ?? fromHost(known.hostUrls) ?? known.baseUrl)?.replace(/\/+$/, '')
  if (!baseUrl) throw new ConfigError(`the model "${model}" needs a "base_url"`)
  if (!/^https?:\/\/[^?#@]+$/.test(baseUrl) || !URL.canParse(baseUrl)) {
    const source = base_url ? '"base_url"' : known.hostUrls[0]
    throw new ConfigError(`${source} must be an http or https URL with no user, query or fragment`)
  }
  const key = fromHost(known.hostKeys)
  if (needsKey && key === null && known.baseUrl !== null) {
    throw new ConfigError(`the model "${model}" needs ${known.hostKeys[0]}. Set it in the environment or in .env.`)
  }
  if (key && /[^ -~]/.test(key)) throw new ConfigError(`${known.hostKeys[0]} holds a character that no key has`)
  return { ...known, provider, id: rest.join('/'), baseUrl, key }
}

/** The ids of those of these `provider/id` names that belong to the upstream's provider. */
export function idsAt({ provider }: Upstream, models: string[]): string[] {
  return models.filter((model) => model.startsWith(`${provider}/`)).map((model) => model.slice(provider.length + 1))
}

/** A short key is a local server's placeholder, and redacting it would wreck ordinary text. */
export function isSecret(key: string | null): key is string {
  return key !== null && key.length >= 8
}

function fromHost(variables: string[]): string | null {
  return variables.map((variable) => process.env[variable]?.trim()).find(Boolean) ?? null
}
