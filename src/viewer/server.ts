import { hash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { ConfigError, messageOf } from '../input/errors.ts'
import { renderPage } from '../report/html.ts'
import { Refusal, type Reply } from './api.ts'
import { ViewedRuns } from './runs.ts'

const LOOPBACK = '127.0.0.1'
/** Any port, so that a forwarded one works. What counts is that no other site's name was made to point here. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i

/** Serves one run's page and evidence. Every request needs the token in the address that this gives. */
export async function serveRun(folder: string, port: number): Promise<{ url: string; server: Server }> {
  const token = randomBytes(24).toString('base64url')
  const runs = new ViewedRuns(folder)
  await runs.first.data()
  const page = renderPage(null)
  const headers = {
    'content-security-policy': [
      "default-src 'none'",
      `script-src ${/'sha256-[^']+'/.exec(page)?.[0]}`,
      "style-src 'unsafe-inline'",
      'img-src data:',
      "connect-src 'self'",
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
    ].join('; '),
    'x-content-type-options': 'nosniff',
    'cross-origin-resource-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-store',
  }
  const answer = async (request: IncomingMessage): Promise<Reply> => {
    const url = admit(request, token)
    const asked = `${request.method} ${url.pathname}`
    if (asked === 'GET /') return { type: 'text/html; charset=utf-8', body: page }
    if (asked === 'GET /api/history') return { type: 'application/json', body: JSON.stringify(runs.history()) }
    return runs.find(url.searchParams.get('run')).answer(request, url)
  }
  const server = createServer(async (request, response) => {
    const { status = 200, type, body, size } = await answer(request).catch(asReply)
    response.writeHead(status, { ...headers, 'content-type': type, ...(size !== undefined && { 'aec-size': size }) })
    response.end(body)
  })
  await once(server.listen(port, LOOPBACK), 'listening').catch((error) => {
    throw new ConfigError(`cannot listen on port ${port}: ${messageOf(error)}. Choose another with --port.`)
  })
  return { url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?token=${token}`, server }
}

function admit({ headers: { host = '', origin }, url: target = '' }: IncomingMessage, token: string): URL {
  if (!OWN_HOST.test(host) || (origin !== undefined && origin !== `http://${host}`))
    throw new Refusal(403, 'This server answers only its own page, on loopback.')
  const base = `http://${LOOPBACK}`
  const url = new URL(URL.canParse(target, base) ? target : '/', base)
  const digest = (text: string): Buffer => hash('sha256', text, 'buffer')
  if (!timingSafeEqual(digest(url.searchParams.get('token') ?? ''), digest(token)))
    throw new Refusal(401, 'Open the whole address that "aec view" printed, with its token.')
  return url
}

function asReply(error: unknown): Reply {
  const type = 'text/plain; charset=utf-8'
  if (error instanceof Refusal) return { status: error.status, type, body: error.message }
  // The message may quote a file, so it stays in the terminal.
  console.error(messageOf(error))
  return { status: 500, type, body: 'The run cannot be read. The terminal of "aec view" says why.' }
}
