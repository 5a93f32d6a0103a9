import { PROVIDER_VARIABLES, PROVIDERS, type Provider } from '../../contracts/providers.ts'
import { ConfigError } from '../../input/errors.ts'
import { usualKey } from '../../providers/keys.ts'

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
  const { keys, url } = PROVIDER_VARIABLES[provider]
  const key = (flags.apiKey ?? (flags.keyFile ? await readKey(flags.keyFile) : usualKey(provider)))?.trim()
  const baseUrl = (flags.baseUrl ?? env[url])?.replace(/\/+$/, '') || undefined
  if (baseUrl && !(/^https?:/.test(baseUrl) && URL.canParse(baseUrl)))
    throw new ConfigError(`the base URL must be an http or https URL; found "${baseUrl}"`)
  if (!baseUrl && provider === 'openai-compatible')
    throw new ConfigError(`the model "${provider}/${id}" needs --base-url or ${url}`)
  if (!key && provider !== 'openai-compatible')
    throw new ConfigError(`the model "${provider}/${id}" needs ${keys[0]}, --key-file or --api-key`)
  for (const [name, value] of Object.entries(env)) {
    if (keys.some((usual) => usual === name) || (key && value?.trim() === key)) delete env[name]
  }
  return { provider, id, baseUrl, key }
}

/** Under `harness: acp`, `AEC_MODEL` has no provider, and only the provider's own variables are set. */
function nameOf(flag: string | undefined): { provider: Provider; id: string } {
  const model = flag ?? process.env.AEC_MODEL
  if (!model) throw new ConfigError('no model was named. Give --model provider/id, or set AEC_MODEL.')
  const named = PROVIDERS.find((provider) => model.startsWith(`${provider}/`))
  const implied = flag ? undefined : PROVIDERS.find(usualKey)
  // An id of OpenRouter's starts with its maker's name, and its key may stand in OpenAI's variable too.
  const hasOwnKey = named && usualKey(named) && (named === 'openrouter' || usualKey(named) !== usualKey('openrouter'))
  if (named && (!implied || hasOwnKey)) return { provider: named, id: model.slice(named.length + 1) }
  if (implied) return { provider: implied, id: model }
  throw new ConfigError(`the model must be "provider/id", with one of ${PROVIDERS.join(', ')}; found "${model}"`)
}

async function readKey(file: string): Promise<string> {
  const { readUserText } = await import('../../input/user-files.ts')
  return readUserText(file)
}
