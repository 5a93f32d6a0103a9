import { hash, timingSafeEqual } from 'node:crypto'
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http'
import type { JsonObject } from '../contracts/json.ts'
import { asObject, asObjects, asText, parseObject } from '../input/json.ts'
import { MAX_BODY_BYTES, readBody } from './bodies.ts'
import { type Endpoint, endpointAt } from './endpoints.ts'
import { hostedToolsIn, toolName } from './hosted-tools.ts'
import { Refusal } from './refusal.ts'
import type { GatewaySettings } from './settings.ts'

const MAX_NAME_LENGTH = 300

/** A request that may go to the provider. */
export interface ModelRequest {
  endpoint: Endpoint
  model: string
  query: URLSearchParams
  headers: IncomingHttpHeaders
  body: Buffer
  /** The names at the top level of the body. */
  fields: string[]
  /** True if it asks for server-sent events. */
  streams: boolean
  /** The same body, asking for usage. Set for a chat stream that does not ask, and so would carry none. */
  bodyWithUsage: Buffer | null
}

/** Reads an agent's request, and throws a `Refusal` unless its trial may make it. */
export async function admitRequest(
  incoming: IncomingMessage,
  settings: GatewaySettings,
  onModel: (model: string) => void,
): Promise<ModelRequest> {
  const { method, headers, url = '' } = incoming
  const [pathname = '', ...search] = url.split('?')
  const query = new URLSearchParams(search.join('?'))
  const offered = [
    headers.authorization?.replace(/^Bearer +/i, ''),
    headers['x-api-key'],
    headers['x-goog-api-key'],
    query.get('key'),
  ]
  if (!offered.some((given) => typeof given === 'string' && isSame(given, settings.token)))
    throw new Refusal(401, `the key is not this trial's. Use the one in ${settings.upstream.keyVariables[0]}.`)
  const endpoint = method === 'POST' ? endpointAt(settings.upstream.api, pathname) : null
  if (!endpoint) throw new Refusal(404, `only the model endpoints of ${settings.upstream.provider} are served`)
  const body = await readBody(incoming, headers)
  if (!body) throw new Refusal(413, `the request is over ${MAX_BODY_BYTES / 2 ** 20} MiB`)
  const json = parseObject(body.toString())
  if (!json) throw new Refusal(400, 'the body must be a JSON object, plain or in gzip, deflate or br')
  const model = endpoint.model ?? asText(json.model) ?? ''
  onModel(model.slice(0, MAX_NAME_LENGTH))
  checkAllowed(json, endpoint, model, settings)
  return {
    endpoint,
    model,
    query,
    headers,
    body,
    fields: Object.keys(json),
    streams: Boolean(json.stream) || query.get('alt') === 'sse',
    bodyWithUsage: endpoint.format === 'chat' ? withUsage(body, json) : null,
  }
}

function checkAllowed(json: JsonObject, { format, free }: Endpoint, model: string, settings: GatewaySettings): void {
  const { models, sideModels, hostedTools, upstream } = settings
  const fallbacks = [...[json.models ?? []].flat(), ...asObjects(json.fallbacks).flatMap((item) => item.model ?? [])]
  const other = [model, ...fallbacks].find((id) => ![...models, ...sideModels].includes(id as string))
  if (other !== undefined) {
    const named = JSON.stringify(other).slice(0, MAX_NAME_LENGTH)
    throw new Refusal(403, `the model ${named} is not allowed. Ask for "${upstream.id}", or list it in "allow.models".`)
  }
  if (free) return
  const tool = hostedToolsIn(json, format).find((name) => !hostedTools.map(toolName).includes(name))
  if (tool !== undefined) throw new Refusal(403, `the hosted tool "${tool}" is not in "allow.hosted_tools"`)
  if (json.background) throw new Refusal(403, 'a background response cannot be metered')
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
