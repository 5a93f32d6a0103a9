import { posix } from 'node:path'
import type { Bind } from '../contracts/isolation.ts'

/** As in Linux. */
const MAX_HOPS = 40

interface Tree {
  /** The workdir first. */
  binds: [Bind, ...Bind[]]
  /** Its files and folders. */
  entries: { has(path: string): boolean }
  /** What each link says, by its path. */
  links: Map<string, string>
}

/**
 * A relative target that leads where a link led for the agent, or null if that is nowhere or out of the workspace.
 * The disk is not asked, since an absolute path means another place on the host.
 */
export function targetInside(link: string, { binds, entries, links }: Tree): string | null {
  const [{ host, at = host }] = binds
  const below = (place: string, root: string): string | null =>
    `${place}/`.startsWith(`${root}/`) ? place.slice(root.length + 1) : null
  /** Gives each place one name: its path below the workdir. */
  const mounted = (written: string): string => {
    const bind = [{ host, at: host }, ...binds].find((each) => below(written, each.at ?? host) !== null)
    return bind ? at + bind.host.slice(host.length) + written.slice((bind.at ?? host).length) : written
  }
  let hops = 0
  let next: string | undefined
  const follow = (path: string): string | null => {
    const written = mounted(links.get(path) ?? '')
    const names = written.split('/')
    const isFirst = ++hops === 1
    let place = written.startsWith('/') ? '/' : posix.dirname(`${at}/${path}`)
    for (const [index, name] of names.entries()) {
      place = posix.join(place, name)
      const inner = below(place, at)
      if (!inner || entries.has(inner)) continue
      if (isFirst && index === names.length - 1) next = place
      const end = links.has(inner) && hops < MAX_HOPS ? follow(inner) : null
      if (end === null) return null
      place = end
    }
    return below(place, at) === null ? null : place
  }
  const end = follow(link)
  return end && (posix.relative(posix.dirname(`${at}/${link}`), next ?? end) || '.')
}
