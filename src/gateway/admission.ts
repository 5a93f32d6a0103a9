import { hash, timingSafeEqual } from 'node:crypto'
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http'
import type { JsonObject } from '../contracts/json.ts'
import { asObject, asObjects, asText, isObject, parseObject } from '../input/json.ts'
import { MAX_BODY_BYTES, readBody } from './bodies.ts'
import { type Endpoint, endpointAt } from './endpoints.ts'
import { hostedToolsIn, toolName } from './hosted-tools.ts'
import { Refusal } from './refusal.ts'
import type { GatewaySettings } from './settings.ts'

export const MAX_NAME_LENGTH = 300
/** The fields in which OpenRouter, Anthropic and LiteLLM take models to try when the first one fails. */
const FALLBACK_FIELDS = ['models', 'fallbacks', 'context_window_fallbacks', 'content_policy_fallbacks']

/** A request that may go to the provider. */
export interface ModelRequest {
  endpoint: Endpoint
  model: string
  query: URLSearchParams
  headers: IncomingHttpHeaders
  body: Buffer
  /** The names at the top level of the body. */
  fields: string[]
  /** The service tier that it asks Gemini for, whose reply may not repeat it. */
  tier: string | null
  /** True if it asks for server-sent events. */
  streams: boolean
  /** The same body, asking for usage. Set for a chat stream that does not ask, and so would carry none. */
  bodyWithUsage: Buffer | null
}

/** Throws a `Refusal` unless the request holds the trial's token, in a place where some provider takes a key. */
export function checkToken(headers: IncomingHttpHeaders, query: URLSearchParams, settings: GatewaySettings): void {
  const offered = [
    headers.authorization?.replace(/^Bearer +/i, ''),
    headers['x-api-key'],
    headers['api-key'],
    headers['x-goog-api-key'],
    query.get('key'),
  ]
  if (!offered.some((given) => typeof given === 'string' && isSame(given, settings.token)))
    throw new Refusal(401, `the key is not this trial's. Use the one in ${settings.upstream.keyVariables[0]}.`)
}

/** Reads a request to a model. The parsed body comes apart from it, so that it is not held while the call lasts. */
export async function readRequest(
  incoming: IncomingMessage,
  pathname: string,
  query: URLSearchParams,
  { upstream }: GatewaySettings,
): Promise<{ request: ModelRequest; json: JsonObject }> {
  const { method, headers } = incoming
  const endpoint = method === 'POST' ? endpointAt(upstream, pathname) : null
  if (!endpoint) throw new Refusal(404, `only the model endpoints of ${upstream.provider} are served`)
  const body = await readBody(incoming, headers)
  if (!body) throw new Refusal(413, `the request is over ${MAX_BODY_BYTES / 2 ** 20} MiB`)
  const json = parseObject(body.toString())
  if (!json) throw new Refusal(400, 'the body must be a JSON object, plain or in gzip, deflate or br')
  const request = {
    endpoint,
    model: endpoint.model ?? asText(json.model) ?? '',
    query,
    headers,
    body,
    fields: Object.keys(json),
    tier: endpoint.format === 'gemini' ? asText(json.serviceTier ?? json.service_tier) : null,
    streams: Boolean(json.stream) || query.get('alt') === 'sse',
    bodyWithUsage: endpoint.format === 'chat' ? withUsage(body, json) : null,
  }
  return { request, json }
}

/** Throws a `Refusal` unless the trial may make this request. */
export function checkAllowed({ endpoint, model }: ModelRequest, json: JsonObject, settings: GatewaySettings): void {
  const { models, sideModels, embeddingModels = [], hostedTools, upstream } = settings
  const quoted = (name: unknown): string => JSON.stringify(name).slice(0, MAX_NAME_LENGTH)
  if (endpoint.format === 'embeddings' && !embeddingModels.includes(model))
    throw new Refusal(403, `embeddings need their model, ${quoted(model)}, in "allow.models"`)
  if (json.fallbacks === 'default')
    throw new Refusal(403, 'with fallbacks: "default" the provider picks the model. Name models from "allow.models".')
  // Beside a deployment in the path, the body still names a model, and some servers go by that.
  const inBody = upstream.api === 'openai' ? (json.model ?? model) : model
  const other = [model, inBody, ...furtherModelsIn(json)].find(
    (id) => ![...models, ...sideModels].includes(id as string),
  )
  if (other !== undefined) {
    const advice = `Ask for "${upstream.id}", or list it in "allow.models".`
    throw new Refusal(403, `the model ${quoted(other)} is not allowed. ${advice}`)
  }
  if (endpoint.free) return
  const tool = hostedToolsIn(json, endpoint.format).find((name) => !hostedTools.map(toolName).includes(name))
  if (tool !== undefined) throw new Refusal(403, `the hosted tool "${tool}" is not in "allow.hosted_tools"`)
  if (json.background) throw new Refusal(403, 'a background response cannot be metered')
}

/** The models that a request can bring in besides its own: its fallbacks, and the one behind Anthropic's advisor tool. */
function furtherModelsIn(json: JsonObject): unknown[] {
  const fallbacks = FALLBACK_FIELDS.flatMap((field) => json[field] ?? [])
  const advisors = asObjects(json.tools).filter(({ type }) => toolName(String(type)) === 'advisor')
  // LiteLLM also takes `{ MODEL: [FALLBACKS] }`.
  return [...fallbacks, ...advisors].flatMap((item) =>
    isObject(item) ? (item.model ?? Object.values(item).flat()) : [item],
  )
}

function withUsage(body: Buffer, json: JsonObject): Buffer | null {
  const options = asObject(json.stream_options)
  if (!json.stream || options.include_usage === true) return null
  const stream_options = { ...options, include_usage: true }
  if ('stream_options' in json) return Buffer.from(JSON.stringify({ ...json, stream_options }))
  // Appended as text, so that every byte of the agent's stays as it was.
  const added = `,"stream_options":${JSON.stringify(stream_options)}}`
  return Buffer.concat([body.subarray(0, body.lastIndexOf('}')), Buffer.from(added)])
}

function isSame(a: string, b: string): boolean {
  return timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'))
}
