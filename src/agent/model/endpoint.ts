import { ConfigError } from '../../contracts/errors.ts'
import type { ModelAccess } from '../../contracts/harness.ts'

type Provider = ModelAccess['provider']

const VARIABLES: Record<Provider, { keys: string[]; url: string }> = {
  anthropic: { keys: ['ANTHROPIC_API_KEY'], url: 'ANTHROPIC_BASE_URL' },
  google: { keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'], url: 'GOOGLE_GEMINI_BASE_URL' },
  openrouter: { keys: ['OPENROUTER_API_KEY'], url: 'OPENROUTER_BASE_URL' },
  openai: { keys: ['OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
  'openai-compatible': { keys: ['OPENAI_COMPATIBLE_API_KEY', 'OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
}
const PROVIDERS = Object.keys(VARIABLES) as Provider[]

export interface ModelFlags {
  model?: string
  baseUrl?: string
  apiKey?: string
  keyFile?: string
}

export interface Endpoint {
  provider: Provider
  id: string
  baseUrl: string | undefined
  key: string | undefined
}

/** Finds the model and its key, and takes the key out of the environment that the model's code inherits. */
export async function takeEndpoint(flags: ModelFlags): Promise<Endpoint> {
  const { env } = process
  const { provider, id } = nameOf(flags.model)
  const { keys, url } = VARIABLES[provider]
  const key = (flags.apiKey ?? (flags.keyFile ? await readKey(flags.keyFile) : usualKey(provider)))?.trim()
  const baseUrl = (flags.baseUrl ?? env[url])?.replace(/\/+$/, '') || undefined
  if (baseUrl && !(/^https?:/.test(baseUrl) && URL.canParse(baseUrl)))
    throw new ConfigError(`the base URL must be an http or https URL; found "${baseUrl}"`)
  if (!baseUrl && provider === 'openai-compatible')
    throw new ConfigError(`the model "${provider}/${id}" needs --base-url or ${url}`)
  if (!key && provider !== 'openai-compatible')
    throw new ConfigError(`the model "${provider}/${id}" needs ${keys[0]}, --key-file or --api-key`)
  for (const [name, value] of Object.entries(env)) {
    if (keys.includes(name) || (key && value?.trim() === key)) delete env[name]
  }
  return { provider, id, baseUrl, key }
}

/** Under `harness: acp`, `AEC_MODEL` has no provider, and only the provider's own variables are set. */
function nameOf(flag: string | undefined): { provider: Provider; id: string } {
  const model = flag ?? process.env.AEC_MODEL
  if (!model) throw new ConfigError('no model was named. Give --model provider/id, or set AEC_MODEL.')
  const named = PROVIDERS.find((provider) => model.startsWith(`${provider}/`))
  const implied = flag ? undefined : PROVIDERS.find(usualKey)
  if (named && (!implied || usualKey(named))) return { provider: named, id: model.slice(named.length + 1) }
  if (implied) return { provider: implied, id: model }
  throw new ConfigError(`the model must be "provider/id", with one of ${PROVIDERS.join(', ')}; found "${model}"`)
}

function usualKey(provider: Provider): string | undefined {
  return VARIABLES[provider].keys.map((name) => process.env[name]).find(Boolean)
}

async function readKey(file: string): Promise<string> {
  const { readUserText } = await import('../../contracts/user-files.ts')
  return readUserText(file)
}
