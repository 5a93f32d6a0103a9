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
  /** Set where the path names the model, and not the body. */
  model?: string
}

const ENDPOINTS: Record<Upstream['api'], [RegExp, Format][]> = {
  anthropic: [[/^(?<path>\/v1\/messages(?<free>\/count_tokens)?)$/, 'messages']],
  openai: [
    [/^\/v1(?<path>\/chat\/completions)$/, 'chat'],
    [/^\/v1(?<path>\/responses(\/compact|(?<free>\/input_tokens))?)$/, 'responses'],
  ],
  google: [
    [
      /^(?<path>\/v1(beta|alpha)?\/models\/(?<model>[\w.-]+):(generateContent|streamGenerateContent|(?<free>countTokens)))$/,
      'gemini',
    ],
  ],
}

/** The model endpoint at a path of the gateway's, if it is one. */
export function endpointAt(api: Upstream['api'], pathname: string): Endpoint | null {
  for (const [pattern, format] of ENDPOINTS[api]) {
    const { path, free, model } = pattern.exec(pathname)?.groups ?? {}
    if (path) return { format, name: model ? path.replace(model, '') : path, path, free: Boolean(free), model }
  }
  return null
}
