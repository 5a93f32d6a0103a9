import { isListed, isLoopback, parseAddress } from '../environments/network/hosts.ts'
import type { Upstream } from './providers.ts'

/** The entries of `network` that reach the provider: those that name only it, and those that grant more besides. */
export function grantsOfProvider(network: string[], { baseUrl }: Upstream): { exact: string[]; wider: string[] } {
  const { hostname, port, protocol } = new URL(baseUrl)
  const address = { host: hostname, port: Number(port || (protocol === 'https:' ? 443 : 80)) }
  const reaching = network.filter((entry) => isListed([entry], address))
  const wider = reaching.filter((entry) => entry.startsWith('*') || (isLoopback(hostname) && !parseAddress(entry)))
  return { exact: reaching.filter((entry) => !wider.includes(entry)), wider }
}
