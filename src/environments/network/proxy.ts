import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http'
import { connect, type Server, type Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { ShortageWatch } from '../open-files.ts'
import { type Address, bare, isListed, parseAddress } from './hosts.ts'

/** An agent that scans ports must not fill the record. */
const MAX_REFUSED = 100
const MAX_CONNECTIONS = 1024

const BUSY_OR_BROKEN = /^HTTP\/1\.[01] (408|429|5\d\d)/

/** What a proxy has seen of its box's connections. */
export interface Seen {
  reachedOut: boolean
  refused: boolean
  /** The first listed host that failed a connection, and how. Only a proxy that watches looks for this. */
  outage: string | null
}

export interface BoxProxy {
  readonly seen: Seen
  readonly files: ShortageWatch
  /** Serves HTTP proxy requests on a listening socket or, given `to`, passes all its connections on to there. */
  serve(server: Server, to?: Address): void
  close(): void
}

/** One box's only way out. `refuse` hears of each address that was turned down, once. */
export function openProxy(network: string[], refuse: (address: string) => void, watch = false): BoxProxy {
  const seen: Seen = { reachedOut: false, refused: false, outage: null }
  /** The watched connections that have had no reply yet, with their addresses. */
  const silent = new Map<Socket, string>()
  const open = new Set<Server | Socket>()
  const refused = new Set<string>()
  const files = new ShortageWatch()
  let closed = false
  const track = (socket: Socket): Socket => {
    open.add(socket)
    return socket.on('error', () => {}).on('close', () => open.delete(socket))
  }
  const noteSilence = (upstream: Socket): void => {
    if (silent.has(upstream) && upstream.bytesWritten > 0) seen.outage ??= `${silent.get(upstream)} gave no reply`
    silent.delete(upstream)
  }
  const watchOver = (upstream: Socket, address: string): void => {
    silent.set(upstream, address)
    upstream.on('close', () => noteSilence(upstream))
    upstream.on('error', ({ code }: NodeJS.ErrnoException) => {
      seen.outage ??= `${address} failed with ${code}`
    })
    // Listening for data starts the flow, so this waits until something else reads it.
    upstream.once('resume', () =>
      upstream.on('data', (chunk: Buffer) => {
        silent.delete(upstream)
        const status = BUSY_OR_BROKEN.exec(chunk.toString('latin1', 0, 12))?.[1]
        if (status) seen.outage ??= `${address} answered ${status}`
      }),
    )
  }
  const dial = ({ host, port }: Address): Socket => {
    const upstream = track(connect({ host: bare(host), port, allowHalfOpen: true, noDelay: true }))
    seen.reachedOut = true
    if (watch) watchOver(upstream, `${host}:${port}`)
    return upstream
  }
  const admit = (text: string): Address | undefined => {
    const address = parseAddress(text)
    if (address && isListed(network, address)) return address
    seen.refused = true
    const name = address ? `${address.host}:${address.port}` : text.slice(0, 300)
    if (!refused.has(name) && refused.size < MAX_REFUSED) {
      refused.add(name)
      refuse(name)
    }
    return undefined
  }

  // No time limit: a model may think for many minutes before its first byte.
  const http = createServer({ requestTimeout: 0 }, (incoming, response) => {
    const url = URL.canParse(incoming.url ?? '') ? new URL(incoming.url ?? '') : undefined
    if (url?.protocol !== 'http:') return void response.writeHead(400).end()
    if (open.size > 2 * MAX_CONNECTIONS) return void response.writeHead(503).end()
    const address = admit(`${url.hostname}:${url.port || 80}`)
    if (address) forward(incoming, response, url, dial(address))
    else response.writeHead(403).end(`${url.host} is not listed under "network"\n`)
  })
  http.on('connect', ({ url = '', headers }: IncomingMessage, client: Duplex, head: Buffer) => {
    // Our preload for Node cannot take a reply out of the stream.
    const wantsNoReply = 'aec-silent' in headers
    const fail = (status: string) =>
      wantsNoReply ? client.destroy() : client.resume().end(`HTTP/1.1 ${status}\r\n\r\n`)
    const address = admit(url)
    if (!address) return void fail('403 Forbidden')
    const unreachable = () => fail('502 Bad Gateway')
    const upstream = dial(address).once('error', unreachable)
    upstream.once('connect', () => {
      if (!wantsNoReply) client.write('HTTP/1.1 200 Connection established\r\n\r\n')
      upstream.off('error', unreachable).write(head)
      join(client, upstream)
    })
  })

  const close = (): void => {
    closed = true
    files.close()
    for (const upstream of silent.keys()) noteSilence(upstream)
    for (const item of open) 'destroy' in item ? item.destroy() : item.close()
  }
  return {
    seen,
    files,
    serve(server, to) {
      open.add(server.on('error', () => {}))
      server.maxConnections = MAX_CONNECTIONS
      files.count(server)
      server.on('connection', (client) => {
        track(client).setNoDelay().allowHalfOpen = true
        if (to) join(client, dial(to))
        else http.emit('connection', client)
      })
      if (closed) close()
    },
    close,
  }
}

function join(client: Duplex, upstream: Socket): void {
  if (client.destroyed) upstream.destroy()
  client.on('error', () => upstream.destroy()).pipe(upstream)
  upstream.on('error', () => client.destroy()).pipe(client)
}

function forward(incoming: IncomingMessage, response: ServerResponse, url: URL, upstream: Socket): void {
  const { 'proxy-connection': _, 'proxy-authorization': __, ...given } = incoming.headers
  const headers = { ...given, host: url.host, connection: 'close' }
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
    const path = url.pathname + url.search
    const outgoing = request({ createConnection: () => upstream, method: incoming.method, path, headers })
    outgoing.on('response', (answer) => guarded(() => answerWith(answer)))
    outgoing.on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end()))
    outgoing.flushHeaders()
    incoming.pipe(outgoing)
  })
}
