import { once } from 'node:events'
import { request } from 'node:http'
import { connect, isIP, type LookupFunction, type Socket } from 'node:net'
import { connect as connectSecurely } from 'node:tls'
import { credentialsOf } from './host-proxy.ts'
import { bare } from './hosts.ts'
import type { Route } from './routes.ts'

const STREAM = { allowHalfOpen: true, noDelay: true }

/** Connects to a route's host, or to the proxy on the way there. */
export function dial({ host, port, ips, via }: Route): Socket {
  if (via) return dialProxy(via)
  if (!ips) return connect({ ...STREAM, host: bare(host), port })
  // A second look-up could give another address than the one that was checked.
  const checked = ips.map((address) => ({ address, family: isIP(address) }))
  const lookup: LookupFunction = (_name, _options, give) => setImmediate(give, null, checked)
  return connect({ ...STREAM, host: bare(host), port, lookup, autoSelectFamily: true })
}

/** Asks the host's proxy to pass a connection on to the route's host. */
export async function tunnel(proxy: Socket, { host, port, via }: Route): Promise<void> {
  const path = `${host}:${port}`
  const headers = { host: path, ...credentialsOf(via) }
  const asked = request({ createConnection: () => proxy, method: 'CONNECT', path, headers }).end()
  const [{ statusCode }, , head] = await once(asked, 'connect')
  if (statusCode !== 200) throw new Error(`status ${statusCode} from the host's proxy`)
  if (head.length > 0) proxy.unshift(head)
}

function dialProxy({ protocol, hostname, port }: URL): Socket {
  const host = bare(hostname)
  if (protocol === 'http:') return connect({ ...STREAM, host, port: Number(port || 80) })
  return connectSecurely({ ...STREAM, host, port: Number(port || 443), servername: isIP(host) ? undefined : host })
}
