import { isRange } from './public.ts'

/** Listening on a lower port takes a capability, which no sandbox has. */
export const FIRST_FREE_PORT = 1024
const HOST_NAME = /^(\*\.)?[a-z\d][a-z\d-]*(\.[a-z\d][a-z\d-]*)*\.?$/i
const OWN_LOOPBACK = ['localhost', '127.0.0.1', '::1']

export interface Address {
  /** In lower case, and for IPv6 in brackets. */
  host: string
  port: number
}

/** Reads `host:port` in the one spelling that URLs give it. Undefined if it is anything else. */
export function parseAddress(text: string): Address | undefined {
  const [, name, port] = /^([\w.*-]+|\[[\da-f:.]+\]):(\d{1,5})$/i.exec(text) ?? []
  if (!name || Number(port) > 65535 || !URL.canParse(`http://${name}`)) return undefined
  return { host: new URL(`http://${name}`).hostname.replace(/\.$/, ''), port: Number(port) }
}

export function isListed(network: string[], { host, port }: Address): boolean {
  return network.some((entry) => {
    const listed = parseAddress(entry) ?? parseAddress(`${entry}:${port}`)
    return listed?.port === port && matchesName(sameHost(listed.host), sameHost(host))
  })
}

/** `*.host` covers all that is below the host, and not the host itself. */
export function matchesName(entry: string, host: string): boolean {
  return entry.startsWith('*.') ? host.endsWith(entry.slice(1)) : entry === host
}

/** Whether a task may list this among its allowed hosts: a host, `*.host`, an IP address or a range. */
export function isPublicEntry(entry: string): boolean {
  return isRange(entry) || (HOST_NAME.test(entry) && !isRange(entry.replace('*.', '')))
}

/** The listed ports of the host's loopback, which a box reaches directly. */
export function loopbackPorts(network: string[]): Address[] {
  return network.flatMap((entry) => parseAddress(entry) ?? []).filter(({ host }) => isLoopback(host))
}

/** The variables that send clients to a box's proxy. `preload` does so for Node, which pays them no heed. */
export function proxyVariables(network: string[], port: number, preload: string, env: Record<string, string>) {
  const url = `http://127.0.0.1:${port}`
  // Loopback is the box's own, for the servers that it starts, unless only the proxy can reach what is listed of the host's.
  const needsProxy = (entry: string): boolean => {
    const address = parseAddress(entry) ?? parseAddress(`${entry}:0`)
    return address !== undefined && OWN_LOOPBACK.includes(bare(address.host)) && address.port < FIRST_FREE_PORT
  }
  const direct = network.some(needsProxy) ? '' : OWN_LOOPBACK.join()
  return {
    ...{ HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct, http_proxy: url, https_proxy: url, no_proxy: direct },
    AEC_PROXY_PORT: String(port),
    NODE_OPTIONS: `--require ${JSON.stringify(preload)} ${env.NODE_OPTIONS ?? ''}`.trim(),
  }
}

/** A host as `net` wants it. */
export function bare(host: string): string {
  return host.replace(/^\[|\]$/g, '')
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host)
}

function sameHost(host: string): string {
  return host === 'localhost' ? '127.0.0.1' : host
}
