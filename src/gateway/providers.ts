import { ConfigError } from '../contracts/errors.ts'
import type { ModelAccess } from '../contracts/harness.ts'
import type { AgentSettings } from '../contracts/plan.ts'

interface Provider {
  baseUrl: string | null
  /** Where the host keeps the key; the first that is set counts. */
  hostKeys: string[]
  /** Where an agent looks for the key and for the base URL. */
  keyVariables: [string, ...string[]]
  urlVariables: string[]
}

const OPENAI_VARIABLES = {
  keyVariables: ['OPENAI_API_KEY'],
  urlVariables: ['OPENAI_BASE_URL'],
} satisfies Partial<Provider>

const PROVIDERS: Record<ModelAccess['provider'], Provider> = {
  anthropic: {
    baseUrl: 'https://api.anthropic.com',
    hostKeys: ['ANTHROPIC_API_KEY'],
    keyVariables: ['ANTHROPIC_API_KEY'],
    urlVariables: ['ANTHROPIC_BASE_URL'],
  },
  openai: { baseUrl: 'https://api.openai.com/v1', hostKeys: ['OPENAI_API_KEY'], ...OPENAI_VARIABLES },
  google: {
    baseUrl: 'https://generativelanguage.googleapis.com',
    hostKeys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    keyVariables: ['GEMINI_API_KEY'],
    urlVariables: ['GOOGLE_GEMINI_BASE_URL'],
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    hostKeys: ['OPENROUTER_API_KEY'],
    keyVariables: ['OPENROUTER_API_KEY', 'OPENAI_API_KEY'],
    urlVariables: ['OPENROUTER_BASE_URL', 'OPENAI_BASE_URL'],
  },
  'openai-compatible': {
    baseUrl: null,
    hostKeys: ['OPENAI_COMPATIBLE_API_KEY', 'OPENAI_API_KEY'],
    ...OPENAI_VARIABLES,
  },
}

export interface Upstream extends Omit<Provider, 'baseUrl'> {
  provider: ModelAccess['provider']
  id: string
  baseUrl: string
  /** The real key. A local server may need none. */
  key: string | null
}

/** Where an agent's model calls go; null without a model, or for a provider that we do not know. */
export function upstreamOf({ model, base_url }: AgentSettings): Upstream | null {
  const [name = '', ...rest] = model?.split('/') ?? []
  if (!Object.hasOwn(PROVIDERS, name)) {
    if (base_url)
      throw new ConfigError(`"base_url" needs a model of one of these providers: ${Object.keys(PROVIDERS).join(', ')}`)
    return null
  }
  const provider = name as ModelAccess['provider']
  const known = PROVIDERS[provider]
  const baseUrl = (base_url ?? known.baseUrl)?.replace(/\/+$/, '')
  if (!baseUrl) throw new ConfigError(`the model "${model}" needs a "base_url"`)
  const key = known.hostKeys.map((variable) => process.env[variable]).find(Boolean) ?? null
  if (key === null && known.baseUrl !== null) {
    throw new ConfigError(`the model "${model}" needs ${known.hostKeys[0]}. Set it in the environment or in .env.`)
  }
  return { ...known, provider, id: rest.join('/'), baseUrl, key }
}
