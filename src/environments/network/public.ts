import { BlockList, isIP } from 'node:net'
import { networkInterfaces } from 'node:os'

/** IANA's ranges that are not reachable from everywhere, multicast, and the address of Azure's platform. */
const SPECIAL_V4 = rangesOf(
  `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3`.split(/\s+/),
)
const GLOBAL_V6 = rangesOf(['2000::/3'])
/** Examples, and tunnels that carry an IPv4 address. */
const SPECIAL_V6 = rangesOf(['2001::/23', '2001:db8::/32', '2002::/16', '3fff::/20'])
/** A host with IPv6 alone reaches IPv4 addresses below this prefix. */
const TRANSLATED = rangesOf(['64:ff9b::/96'])

/** Whether an IP address lies on the internet, and not on this host or on a network around it. */
export function isPublic(ip: string): boolean {
  if (isIP(ip) === 0 || ip.includes('%')) return false
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address))
  if (holds(rangesOf(own), ip)) return false
  if (isIP(ip) === 4) return !holds(SPECIAL_V4, ip)
  if (holds(TRANSLATED, ip)) return isPublic(lastFourBytes(ip))
  return holds(GLOBAL_V6, ip) && !holds(SPECIAL_V6, ip)
}

/** Whether an entry is an IP address, or a range such as `192.0.2.0/24`. */
export function isRange(entry: string): boolean {
  const [, ip = '', bits = '0'] = /^([\da-f:.]+)(?:\/(\d+))?$/i.exec(entry) ?? []
  return isIP(ip) !== 0 && Number(bits) <= bitsOf(ip)
}

/** Of a list of entries, the addresses and the ranges. */
export function rangesOf(entries: string[]): BlockList {
  const ranges = new BlockList()
  for (const [ip = '', bits] of entries.filter(isRange).map((entry) => entry.split('/')))
    ranges.addSubnet(ip, bits ? Number(bits) : bitsOf(ip), familyOf(ip))
  return ranges
}

export function holds(ranges: BlockList, ip: string): boolean {
  return ranges.check(ip, familyOf(ip))
}

function familyOf(ip: string): 'ipv4' | 'ipv6' {
  return isIP(ip) === 6 ? 'ipv6' : 'ipv4'
}

function bitsOf(ip: string): number {
  return isIP(ip) === 6 ? 128 : 32
}

function lastFourBytes(ipv6: string): string {
  const groups = new URL(`http://[${ipv6}]`).hostname.slice(1, -1).split(':').slice(-2)
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex').join('.')
}
