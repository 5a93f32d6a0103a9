import { lookup } from 'node:dns/promises'
import { isIP } from 'node:net'
import type { Policy } from '../../contracts/isolation.ts'
import { type HostProxy, proxyFor, readHostProxy } from './host-proxy.ts'
import { type Address, bare, isListed, matchesName } from './hosts.ts'
import { holds, isPublic, isRange, rangesOf } from './public.ts'

/** Names that only a local network can resolve. */
const LOCAL_NAME = /^[^.]*$|\.(localhost|localdomain|local|internal|intranet|lan|home|corp|arpa|svc)$/

/** Where a box may connect, and how. It is plain data, since the launcher has none of the host's variables. */
export interface Routes {
  network: string[]
  internet: string[]
  hostProxy: HostProxy
}

/** The way to one address. */
export interface Route extends Address {
  /** The only addresses that may be dialled. Null for a listed host, which may be anywhere. */
  ips: string[] | null
  /** The host's proxy, if the connection has to go through it. */
  via: URL | null
}

/** Reads the host's variables, so it is not for the launcher. */
export function routesOf({ network, internet = [] }: Pick<Policy, 'network' | 'internet'>): Routes {
  return { network, internet, hostProxy: readHostProxy() }
}

export function leadsOut({ network, internet }: Routes): boolean {
  return network.length + internet.length > 0
}

/** As far as can be told with no look-up. */
export function mayBePublic(internet: string[], address: Address): boolean {
  const host = bare(address.host)
  if (isIP(host)) return isPublic(host) && (names(internet, host) || holds(rangesOf(internet), host))
  return !LOCAL_NAME.test(host) && (names(internet, host) || internet.some(isRange))
}

/** Null if the box may not go there. It rejects if a name that it may ask for cannot be resolved. */
export async function findRoute(routes: Routes, address: Address, scheme: 'http' | 'https'): Promise<Route | null> {
  const { network, internet, hostProxy } = routes
  const via = proxyFor(hostProxy, address, scheme)
  if (isListed(network, address)) return { ...address, ips: null, via }

  const host = bare(address.host)
  const isNamed = names(internet, host)
  // A look-up carries data out too, so none is made for a name that could not be allowed.
  if (!isNamed && !internet.some(isRange)) return null
  let ips: string[]
  try {
    ips = isIP(host) ? [host] : (await lookup(host, { all: true })).map((found) => found.address)
  } catch (error) {
    if (!isNamed || LOCAL_NAME.test(host)) return null
    // Behind a proxy, a host often cannot resolve outside names itself.
    if (via) return { ...address, ips: [], via }
    throw error
  }
  if (!ips.every(isPublic)) return null
  const ranges = rangesOf(internet)
  const allowed = ips.filter((ip) => isNamed || holds(ranges, ip))
  return allowed.length > 0 ? { ...address, ips: allowed, via } : null
}

function names(internet: string[], host: string): boolean {
  return internet.some((entry) => entry === '*' || matchesName(entry, host))
}
