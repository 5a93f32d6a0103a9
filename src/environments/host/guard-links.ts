import { toText } from '../../files/byte-paths.ts'
import { isWithin } from '../../files/paths.ts'
import type { Tree } from '../../files/tree/entry.ts'
import { SYSTEM_FOLDERS } from '../places.ts'
import { endOfLink, type LinkEnd, type LinkView } from './links.ts'

/** No box has this folder, and no program can make it. */
export const NOWHERE = '/dev/null/unreadable'

/** Where each changed link of the work leads, by its path. */
export function endsOfLinks(entries: Tree, view: LinkView): Map<string, LinkEnd> {
  return new Map(entries.flatMap(({ path, kind }) => (kind === 'link' ? [[path, endOfLink(path, view)]] : [])))
}

/** The entries, with every forbidden link leading nowhere. */
export function withoutForbidden(entries: Tree, ends: Map<string, LinkEnd>): Tree {
  return entries.map((entry) =>
    ends.get(entry.path)?.in === 'forbidden' ? { ...entry, target: NOWHERE, sameAs: undefined } : entry,
  )
}

/** True if some link leads to a host file beyond the system's own, which a scorer sees only with the agent's grants. */
export function needsAgentsGrants(ends: Map<string, LinkEnd>): boolean {
  return [...ends.values()].some(
    (end) => end.in === 'host' && !SYSTEM_FOLDERS.some((at) => isWithin(toText(end.path), at)),
  )
}
