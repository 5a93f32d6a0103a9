import { posix } from 'node:path'
import type { Frozen } from '../../../contracts/record.ts'
import { toText } from '../../../files/byte-paths.ts'
import { ancestors, isWithin, placesOnTheWay } from '../../../files/paths.ts'
import { SCORER_FOLDER } from '../../places.ts'
import type { Layers } from '../container/inside-paths.ts'

/** What lies deeper is not listed, and no link may lead there. */
const MAX_DEPTH = 200
/** The arguments with which `find` lists a container's `state` folder for `readListing`. */
export const LISTING = `-maxdepth ${MAX_DEPTH + 2} -printf '%y\\0%s\\0%P\\0%l\\0'`
/** Likewise for the links in volumes, which it is given as `./PATH` from the container's root. */
export const VOLUME_LISTING = `-maxdepth ${MAX_DEPTH} -type l -printf '%y\\0%s\\0%p\\0%l\\0'`
const MAX_LISTED = 500
const SCORERS_OWN = ['/tests', '/logs/verifier', '/logs/agent', SCORER_FOLDER]
/** All that a process has there leads to its own files, but for its standard streams and its mounts. */
const OWN_FILES = /^\/(proc\/(?![^/]+\/(fd\/[012]|mounts)$)[^/]+\/|dev\/fd\/(?![012]$))/
const MOUNTED = { upper: '', '.': '', logs: '/logs', 'agent-logs': '/logs/agent', shm: '/dev/shm' }

/** An entry that programs have made or changed. */
export interface Change {
  kind: 'file' | 'folder' | 'link' | 'deleted' | 'other'
  size: number
  target: string
}

const KINDS: Record<string, Change['kind']> = { f: 'file', d: 'folder', l: 'link', c: 'deleted' }

/** By their byte paths in the container. An overlay marks a deletion with a device, which no program can make. */
export function readListing(listing: string): Map<string, Change> {
  const changes = new Map<string, Change>()
  for (const [, type = '', size, top = '', rest = '', target = ''] of listing.matchAll(
    /(.)\0(\d+)\0([^\0/]*)([^\0]*)\0([^\0]*)\0/g,
  )) {
    const at = MOUNTED[top as keyof typeof MOUNTED]
    if (rest && at !== undefined) changes.set(at + rest, { kind: KINDS[type] ?? 'other', size: Number(size), target })
  }
  return changes
}

/** The new links that would show a scorer what the agent could not read, with their targets. */
export function forbiddenLinks(
  changes: Map<string, Change>,
  layers: Layers,
  { workdir, scorersMounts }: { workdir: string; scorersMounts: string[] },
): [string, string][] {
  const closed = [...SCORERS_OWN, ...scorersMounts]
  const linkAt = (place: string): string | null => {
    const change = changes.get(place)
    if (change) return change.kind === 'link' ? change.target : null
    return /^\/(dev|proc)\//.test(place) ? null : layers.linkAt(place)
  }
  const isForbidden = (path: string): boolean => {
    const places = placesOnTheWay(path, linkAt)
    const end = places.at(-1) as string
    const beyond = places.filter((place) => !isWithin(path, place))
    const isAbove = isWithin(path, workdir) && closed.some((own) => isWithin(own, end))
    const isThroughProcess = OWN_FILES.test(end) || beyond.some((place) => /^\/proc\/[^/]+\/(root|cwd)$/.test(place))
    const isTooDeep = places.some((place) => place.split('/').length > MAX_DEPTH)
    return (
      isAbove || isThroughProcess || isTooDeep || beyond.some((place) => closed.some((own) => isWithin(place, own)))
    )
  }
  return [...changes].flatMap(([path, { kind, target }]) =>
    kind === 'link' && isForbidden(path) ? [[path, target]] : [],
  )
}

/** What was done outside the working directory, or anywhere if that is the root. A new folder stands for all in it. */
export function outsideOf(changes: Map<string, Change>, layers: Layers, workdir: string): Required<Frozen>['outside'] {
  const found = { changed: [] as string[], deleted: [] as string[], added: [] as string[] }
  const newFolders = new Set<string>()
  for (const [path, { kind }] of changes) {
    const isWork = isWithin(path, '/logs') || (workdir !== '/' && isWithin(path, workdir))
    if (isWork || ancestors(posix.dirname(path)).some((above) => newFolders.has(above))) continue
    const before = layers.find(path)[0]?.stats
    if (kind === 'deleted') found.deleted.push(path)
    else if (kind !== 'folder') found[before ? 'changed' : 'added'].push(path)
    else if (!before?.isDirectory()) {
      newFolders.add(path)
      found[before ? 'changed' : 'added'].push(`${path}/`)
    }
  }
  // Programs come first, since a scorer may run them.
  const rank = (path: string): string => `${/\/s?bin\//.test(path) ? 0 : 1}${path}`
  const first = (paths: string[]): string[] =>
    paths
      .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))
      .slice(0, MAX_LISTED)
      .map(toText)
  const unlisted = Object.values(found).reduce((sum, { length }) => sum + Math.max(0, length - MAX_LISTED), 0)
  return { changed: first(found.changed), deleted: first(found.deleted), added: first(found.added), unlisted }
}
