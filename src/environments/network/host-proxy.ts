// The proxy through which the host itself reaches the outside.
import { isIP } from 'node:net'
import { unescape as decode } from 'node:querystring'
import { type Address, bare, isLoopback } from './hosts.ts'
import { holds, rangesOf } from './public.ts'

export interface HostProxy {
  http?: string
  https?: string
  /** The entries of NO_PROXY. */
  except: string[]
}

export function readHostProxy(): HostProxy {
  const read = (name: string): string => process.env[name] || process.env[name.toUpperCase()] || ''
  const urlIn = (name: string): string | undefined => {
    const url = read(name).includes('://') ? read(name) : `http://${read(name)}`
    return /^https?:/i.test(url) && URL.canParse(url) ? url : undefined
  }
  const except = read('no_proxy')
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean)
  return { http: urlIn('http_proxy'), https: urlIn('https_proxy') ?? urlIn('http_proxy'), except }
}

/** Null for a direct connection. */
export function proxyFor(proxy: HostProxy, { host, port }: Address, scheme: 'http' | 'https'): URL | null {
  const url = proxy[scheme]
  if (!url || isLoopback(host)) return null
  const isExcepted = (entry: string): boolean => {
    const name = entry.replace(new RegExp(`:${port}$`), '').replace(/^\*?\./, '')
    return name === '*' || host === name || host.endsWith(`.${name}`)
  }
  const isInRange = isIP(bare(host)) !== 0 && holds(rangesOf(proxy.except), bare(host))
  return isInRange || proxy.except.some(isExcepted) ? null : new URL(url)
}

/** The header that carries the credentials in a proxy's URL. */
export function credentialsOf(proxy: URL | null): Record<string, string> {
  if (!proxy?.username) return {}
  const pair = `${decode(proxy.username)}:${decode(proxy.password)}`
  return { 'proxy-authorization': `Basic ${Buffer.from(pair).toString('base64')}` }
}
