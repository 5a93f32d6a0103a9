import type { Upstream } from './providers.ts'
import type { Format } from './usage.ts'

export interface Endpoint {
  format: Format
  /** The path without any model's name. */
  name: string
  /** Below the provider's base URL. */
  path: string
  /** True if it only counts tokens, which costs nothing and is no model call. */
  free: boolean
  /** Set where the path names the model. */
  model?: string
}

/** Azure's SDK has `/openai` for a base, and may name the model as a deployment. */
const openai = (name: string): RegExp =>
  new RegExp(`^(/v1|(/v1)?/openai(/v1)?)(?<path>(/deployments/(?<model>[\\w][\\w.-]*))?(?<name>${name}))$`)
const google = (name: string): RegExp =>
  new RegExp(`^(?<path>/v1(beta|alpha)?/models/(?<model>[\\w.-]+):(?<name>${name}))$`)

const ENDPOINTS: Record<Upstream['api'], [RegExp, Format][]> = {
  anthropic: [[/^(?<path>(?<name>\/v1\/messages(?<free>\/count_tokens)?))$/, 'messages']],
  openai: [
    [openai('/chat/completions'), 'chat'],
    [openai('/responses(/compact|(?<free>/input_tokens))?'), 'responses'],
    [openai('/embeddings'), 'embeddings'],
  ],
  google: [
    [google('generateContent|streamGenerateContent|(?<free>countTokens)'), 'gemini'],
    [google('embedContent|batchEmbedContents'), 'embeddings'],
  ],
}

/** The model endpoint at a path of the gateway's, if it is one. */
export function endpointAt({ api, baseUrl }: Upstream, pathname: string): Endpoint | null {
  for (const [pattern, format] of ENDPOINTS[api]) {
    const { path, name, free, model } = pattern.exec(pathname)?.groups ?? {}
    if (!path || !name) continue
    // Only Azure's older API, whose base ends in `/openai`, has deployments in its paths.
    const dropsDeployment = api === 'openai' && !baseUrl.endsWith('/openai')
    return { format, name, path: dropsDeployment ? name : path, free: Boolean(free), model }
  }
  return null
}
