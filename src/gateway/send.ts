import type { IncomingHttpHeaders } from 'node:http'
import type { Dispatcher } from 'undici'
import { isSecret } from '../providers/keys.ts'
import type { ModelRequest } from './admission.ts'
import { DECODERS } from './bodies.ts'
import type { Upstream } from './providers.ts'
import { EnvHttpProxyAgent } from './proxy-agent.ts'

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/
const FRAMING = /^(host|expect|content-length|content-encoding)$/
/** Whatever names an account or redirects the request: with these, an agent could make the real key look bad. */
const IDENTITY =
  /^(authorization|cookie|(x-|x-goog-)?api-key|openai-(organization|project)|anthropic-workspace-id|x-goog-user-project|x-http-method-override)$/
const IDENTITY_IN_QUERY = /^(\$.*|key|access_token|oauth_token|userProject)$/
const AZURE = /^https:\/\/[^/]+\.azure\.(com|us|cn)\//

/** Trials share connections. Each set of proxy settings has its own, as a library's caller may change them. */
const dispatchers = new Map<string, Dispatcher>()

/** Sends a request to the provider under the real key. Redirects are not followed. */
export function send(
  { baseUrl, api, key }: Upstream,
  { endpoint, query, headers: given, body, bodyWithUsage }: ModelRequest,
  signal: AbortSignal,
): Promise<Dispatcher.ResponseData> {
  const headers = endToEnd(given, (name) => FRAMING.test(name) || IDENTITY.test(name))
  const readable = given['accept-encoding']?.split(',').filter((item) => DECODERS.has(item.replace(/;.*/, '').trim()))
  if (readable) headers['accept-encoding'] = readable.join().trim() || 'identity'
  if (key && api === 'openai') headers.authorization = `Bearer ${key}`
  else if (key) headers[api === 'google' ? 'x-goog-api-key' : 'x-api-key'] = key
  // Azure's older API takes a key only here. To it, a bearer token is a login.
  if (key && (given['api-key'] || AZURE.test(baseUrl))) headers['api-key'] = key
  const search = String(new URLSearchParams([...query].filter(([name]) => !IDENTITY_IN_QUERY.test(name))))
  const { origin, pathname } = new URL(baseUrl + endpoint.path)
  const path = search ? `${pathname}?${search}` : pathname
  // No time limit: a model may think for many minutes before its first byte.
  const patient = { headersTimeout: 0, bodyTimeout: 0 }
  return dispatcher().request({
    origin,
    path,
    method: 'POST',
    headers,
    body: bodyWithUsage ?? body,
    signal,
    ...patient,
  })
}

/** The provider's headers, as the agent gets them. A body that is `rewritten` is sent plain. */
export function replyHeaders(
  headers: IncomingHttpHeaders,
  key: string | null,
  rewritten: boolean,
): IncomingHttpHeaders {
  const holdsKey = (name: string): boolean => isSecret(key) && String(headers[name]).includes(key)
  return endToEnd(headers, (name) => name === 'set-cookie' || holdsKey(name) || (rewritten && FRAMING.test(name)))
}

function endToEnd(headers: IncomingHttpHeaders, drop: (name: string) => boolean): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !drop(name)))
}

function dispatcher(): Dispatcher {
  const { env } = process
  const proxies = [env.http_proxy ?? env.HTTP_PROXY, env.https_proxy ?? env.HTTPS_PROXY].join()
  const found = dispatchers.get(proxies) ?? new EnvHttpProxyAgent({ proxyTunnel: false })
  dispatchers.set(proxies, found)
  return found
}
