import { once } from 'node:events'
import { createServer, type IncomingMessage, STATUS_CODES } from 'node:http'
import type { Server, Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import type { Connections } from '../../contracts/isolation.ts'
import { ShortageWatch } from '../open-files.ts'
import { dial, tunnel } from './dial.ts'
import { type Address, parseAddress } from './hosts.ts'
import { OutageWatch } from './outages.ts'
import { forward, join } from './relay.ts'
import { findRoute, type Route, type Routes } from './routes.ts'

/** An agent that scans ports must not fill the record. */
const MAX_REPORTED = 100
export const MAX_CONNECTIONS = 1024
const REFUSED = 403
const UNREACHABLE = 502

/** What a proxy has seen of its box's connections. */
export interface Seen {
  reachedOut: boolean
  refused: boolean
  /** The first allowed host that failed a connection, and how. Only a proxy that watches looks for this. */
  readonly outage: string | null
}

/** Hears once of each `host:port` that was turned down, and of each that took a connection. */
export type ConnectionReport = (outcome: keyof Connections, address: string) => void

export interface BoxProxy {
  readonly seen: Seen
  readonly files: ShortageWatch
  /** Serves HTTP proxy requests on a connection or, given `to`, passes it on to there. */
  accept(client: Socket, to?: Address): void
  /** Accepts every connection of a listening socket, which closes with the proxy. */
  serve(server: Server, to?: Address): void
  /** Ends every connection. */
  close(): void
}

/** One box's only way out. */
export function openProxy(routes: Routes, report: ConnectionReport, watch = false): BoxProxy {
  const outages = watch ? new OutageWatch() : null
  const seen: Seen = {
    reachedOut: false,
    refused: false,
    get outage() {
      return outages?.first ?? null
    },
  }
  const open = new Set<Server | Socket>()
  const reported = { refused: new Set<string>(), reached: new Set<string>() }
  const files = new ShortageWatch()
  let closed = false
  const track = (socket: Socket): Socket => {
    open.add(socket)
    if (closed) socket.destroy()
    return socket.on('error', () => {}).on('close', () => open.delete(socket))
  }
  const note: ConnectionReport = (outcome, address) => {
    if (reported[outcome].has(address) || reported[outcome].size >= MAX_REPORTED) return
    reported[outcome].add(address)
    report(outcome, address)
  }
  /** Gives an open connection, or the HTTP status that says why there is none. */
  const reach = async (name: string, found: Promise<Route | null> | Route | null, isTunnel: boolean) => {
    let upstream: Socket | undefined
    try {
      const route = await found
      if (!route) {
        seen.refused = true
        note('refused', name)
        return REFUSED
      }
      seen.reachedOut = true
      upstream = track(dial(route))
      outages?.expect(upstream, name)
      await once(upstream, 'connect')
      if (route.via && isTunnel) await tunnel(upstream, route)
      outages?.follow(upstream, name)
      note('reached', name)
      return { upstream, route }
    } catch (error) {
      seen.reachedOut = true
      outages?.failed(name, error as Error)
      upstream?.destroy()
      return UNREACHABLE
    }
  }
  const ask = (text: string, isTunnel: boolean): ReturnType<typeof reach> => {
    const address = parseAddress(text)
    if (!address) return reach(text.slice(0, 300), null, isTunnel)
    return reach(nameOf(address), findRoute(routes, address, isTunnel ? 'https' : 'http'), isTunnel)
  }

  // No time limit: a model may think for many minutes before its first byte.
  const http = createServer({ requestTimeout: 0 }, async (incoming, response) => {
    const url = URL.canParse(incoming.url ?? '') ? new URL(incoming.url ?? '') : undefined
    if (url?.protocol !== 'http:') return void response.writeHead(400).end()
    if (open.size > 2 * MAX_CONNECTIONS) return void response.writeHead(503).end()
    const way = await ask(`${url.hostname}:${url.port || 80}`, false)
    if (typeof way === 'object') forward(incoming, response, url, way.upstream, way.route.via)
    else response.writeHead(way).end(way === REFUSED ? `${url.host} is not listed under "network"\n` : '')
  })
  http.on('connect', async ({ url = '', headers }: IncomingMessage, client: Duplex, head: Buffer) => {
    // Our preload for Node cannot take a reply out of the stream.
    const wantsNoReply = 'aec-silent' in headers
    const way = await ask(url, true)
    if (typeof way === 'object') {
      if (!wantsNoReply) client.write('HTTP/1.1 200 Connection established\r\n\r\n')
      way.upstream.write(head)
      join(client, way.upstream)
    } else if (wantsNoReply) client.destroy()
    else client.resume().end(`HTTP/1.1 ${way} ${STATUS_CODES[way]}\r\n\r\n`)
  })

  const accept = async (client: Socket, to?: Address): Promise<void> => {
    track(client).setNoDelay().allowHalfOpen = true
    if (closed) return
    if (!to) return void http.emit('connection', client)
    const way = await reach(nameOf(to), { ...to, ips: null, via: null }, true)
    if (typeof way === 'object') join(client, way.upstream)
    else client.destroy()
  }
  const close = (): void => {
    closed = true
    files.close()
    outages?.close()
    for (const item of open) 'destroy' in item ? item.destroy() : item.close()
  }
  return {
    seen,
    files,
    accept,
    serve(server, to) {
      open.add(server.on('error', () => {}))
      server.maxConnections = MAX_CONNECTIONS
      files.count(server)
      server.on('connection', (client) => accept(client, to))
      if (closed) close()
    },
    close,
  }
}

function nameOf({ host, port }: Address): string {
  return `${host}:${port}`
}
