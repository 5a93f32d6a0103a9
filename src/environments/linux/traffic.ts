import type { Traffic } from '../../contracts/isolation.ts'
import type { Seen } from '../network/proxy.ts'

const NOTHING_SEEN: Seen = { reachedOut: false, refused: false, outage: null }

/**
 * What a sandbox's program did on the network, from the kernel's counters and from what its proxy saw. A container's
 * counters do not start at 0, so `before` gives them. Its loopback is for the agent's servers, which may well be missing.
 */
export function trafficOf(counters: string, seen: Seen = NOTHING_SEEN, before?: string): Traffic {
  const count = (protocol: string, name: string): number =>
    counterIn(counters, protocol, name) - counterIn(before ?? '', protocol, name)
  const triedOutside = seen.refused || count('Ip', 'OutNoRoutes') + count('Udp', 'NoPorts') > 0
  // A program may well poll a server of its own until that is up.
  const triedLoopback = before === undefined && count('Tcp', 'AttemptFails') > 0 && count('Tcp', 'PassiveOpens') === 0
  return {
    reachedOut: seen.reachedOut,
    outage: seen.outage,
    unanswered: !seen.reachedOut && (triedOutside || triedLoopback),
  }
}

function counterIn(counters: string, protocol: string, name: string): number {
  const [names = [], values = []] = counters
    .split('\n')
    .filter((line) => line.startsWith(`${protocol}:`))
    .map((line) => line.split(' '))
  return Number(values[names.indexOf(name)]) || 0
}
