import type { JsonObject } from '../../contracts/json.ts'
import { isObject } from '../../input/json.ts'
import type { ModelRequest } from '../admission.ts'

/** Fields that only say who is calling, or which cache to use. */
const ID_FIELDS = ['user', 'safety_identifier', 'prompt_cache_key', 'session_id', 'client_metadata']
/** Headers that turn a feature on. */
const FEATURE_HEADER = /beta|^anthropic-version$|service-tier$/

/** All of a request that can change its reply. What is not in the body has a name that no provider uses there. */
export function contentOf(provider: string, request: ModelRequest, json: JsonObject): JsonObject {
  const { endpoint, model, query, headers } = request
  const body = Object.fromEntries(Object.entries(json).filter(([name]) => !ID_FIELDS.includes(name)))
  if (isObject(body.metadata)) body.metadata = { ...body.metadata, user_id: undefined }
  // Claude Code lists here the hashes of texts that are in the request anyway, before their masks.
  if (body.safeguards)
    body.safeguards = JSON.parse(
      JSON.stringify(body.safeguards, (name, value) => (name === 'text_provenance' ? undefined : value)),
    )
  const features = Object.entries(headers).filter(([name]) => FEATURE_HEADER.test(name))
  const search = [...query].filter(([name]) => name !== 'key')
  return {
    ...body,
    ':model': `${provider}/${model}`,
    ':path': [endpoint.name, ...search.sort().map((pair) => pair.join('='))].join(' '),
    ...Object.fromEntries(features.map(([name, value]) => [`:header ${name}`, value])),
  }
}
