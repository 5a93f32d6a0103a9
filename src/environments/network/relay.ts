import { type IncomingMessage, request, type ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { credentialsOf } from './host-proxy.ts'

export function join(client: Duplex, upstream: Socket): void {
  if (client.destroyed) upstream.destroy()
  client.on('error', () => upstream.destroy()).pipe(upstream)
  upstream.on('error', () => client.destroy()).pipe(client)
}

/** Passes on one request in plain HTTP. With `via`, `upstream` leads to the host's proxy. */
export function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  url: URL,
  upstream: Socket,
  via: URL | null,
): void {
  if (incoming.socket.destroyed) upstream.destroy()
  const { 'proxy-connection': _, 'proxy-authorization': __, ...given } = incoming.headers
  const headers = { ...given, ...credentialsOf(via), host: url.host, connection: 'close' }
  // Node throws on some headers that it has itself accepted, and one request must not end the launcher.
  const guarded = (relay: () => void): void => {
    try {
      relay()
    } catch {
      response.destroy()
    }
  }
  const answerWith = (answer: IncomingMessage): void => {
    response.writeHead(answer.statusCode ?? 502, answer.rawHeaders).flushHeaders()
    answer.on('error', () => response.destroy()).pipe(response)
  }
  response.on('close', () => upstream.destroy())
  guarded(() => {
    const path = (via ? url.origin : '') + url.pathname + url.search
    const outgoing = request({ createConnection: () => upstream, method: incoming.method, path, headers })
    outgoing.on('response', (answer) => guarded(() => answerWith(answer)))
    outgoing.on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end()))
    outgoing.flushHeaders()
    incoming.pipe(outgoing)
  })
}
