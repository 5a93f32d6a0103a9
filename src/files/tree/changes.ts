import { chmodSync, type Stats } from 'node:fs'
import { below, namesIn, onDisk, parentOf, statsOf } from '../byte-paths.ts'
import {
  describeEntry,
  groupHardLinks,
  hasOtherNames,
  indexOfTree,
  placeAfter,
  sortTree,
  type Tree,
  type TreeEntry,
} from './entry.ts'
import { Stamps } from './stamps.ts'
import type { UpperLayer } from './upper-layer.ts'

const MAX_CHANGES = 1_000_000
/** With one more name of 255 bytes, a path must still fit the system's limit. */
const MAX_FOLDER_BYTES = (process.platform === 'darwin' ? 1024 : 4096) - 320

/** How a folder differs from the tree that was laid out in it. */
export interface Changes {
  /** What is new or was touched. */
  entries: Tree
  /** The paths of the tree that are no longer there. */
  removed: string[]
}

/**
 * Finds what has changed in a folder, with one `lstat` for each entry, or for each in an overlay's upper layer.
 * It follows no link. It opens what the folder's
 * owner has closed, so that the caller can read it; `closeAgain` undoes that.
 */
export function findChanges(root: string, tree: Tree, stamps: Stamps, upper?: UpperLayer): Changes {
  const known = indexOfTree(tree)
  const entries: Tree = []
  const removed: string[] = []
  const inodes = new Map<TreeEntry, number>()

  /** Gives the names in a folder, and none for anything else. */
  const add = (path: string, stats: Stats, newNames?: string[] | null): string[] => {
    const file = below(root, path)
    const entry = describeEntry(file, path)
    entries.push(entry)
    if (hasOtherNames(stats)) inodes.set(entry, stats.ino)
    if (isClosed(entry)) chmodSync(onDisk(file), entry.mode | 0o500)
    if (entry.kind !== 'folder') return []
    const names = file.length <= MAX_FOLDER_BYTES ? (newNames ?? namesIn(file)) : null
    // Programs start in the folders at the top, so those are never closed.
    if (names && (entries.length + names.length <= MAX_CHANGES || !path.includes('/'))) return names
    // What we cannot check may hold any link, so nobody may look into it.
    Object.assign(entry, { unread: true, mode: 0 })
    return []
  }
  const addWithNewContents = (path: string, stats: Stats, newNames?: string[] | null): void => {
    for (const name of add(path, stats, newNames)) {
      const inner = below(path, name)
      const innerStats = !known.has(inner) && statsOf(below(root, inner))
      if (innerStats) addWithNewContents(inner, innerStats)
    }
  }

  for (let place = 0; place < tree.length; place++) {
    const entry = tree[place] as TreeEntry
    if (upper?.mayDiffer(entry) === false) continue
    const { path, kind } = entry
    const stats = statsOf(below(root, path))
    const isStillFolder = kind === 'folder' && stats?.isDirectory()
    const newNames = isStillFolder ? upper?.enter(path, stats?.ino !== stamps.inodeAt(place)) : null
    if (stats && stamps.matches(place, stats)) continue
    const own = entries.length
    if (stats) addWithNewContents(path, stats, newNames)
    else removed.push(path)
    const now = entries[own]
    if (kind !== 'folder' || (now?.kind === 'folder' && !now.unread)) continue
    const end = placeAfter(tree, place)
    for (const inner of tree.slice(place + 1, end)) removed.push(inner.path)
    place = end - 1
  }
  if (inodes.size > 0) addOtherNames(tree, stamps, { entries, removed }, inodes, root)
  const sorted = sortTree(entries)
  groupHardLinks(sorted, (entry) => inodes.get(entry))
  return { entries: sorted, removed }
}

/** Moving a folder touches none of the files in it, so a file that has moved may have an untouched name elsewhere. */
function addOtherNames(
  tree: Tree,
  stamps: Stamps,
  { entries, removed }: Changes,
  inodes: Map<TreeEntry, number>,
  root: string,
): void {
  const touched = new Set(inodes.values())
  const seen = new Set([...entries.map(({ path }) => path), ...removed])
  for (const [place, { path, sameAs }] of tree.entries()) {
    const inode = stamps.inodeAt(place) ?? 0
    if (sameAs === undefined || seen.has(path) || !touched.has(inode)) continue
    const entry = describeEntry(below(root, path), path)
    entries.push(entry)
    inodes.set(entry, inode)
  }
}

/** Gives back the modes that `findChanges` opened, and takes the stamps of its entries. */
export function closeAgain(root: string, { entries }: Changes): Float64Array {
  const stamps = new Stamps(root, Stamps.blank(entries.length))
  const files = entries.map(({ path }) => below(root, path))
  // All files first, since a mode that is set under one name moves the ctime of the others.
  for (const [place, entry] of entries.entries()) {
    if (entry.kind === 'file' && isClosed(entry)) chmodSync(onDisk(files[place] ?? ''), entry.mode)
  }
  for (let place = entries.length - 1; place >= 0; place--) {
    const [entry, file] = [entries[place] as TreeEntry, files[place] ?? '']
    if (entry.kind === 'folder' && isClosed(entry)) chmodSync(onDisk(file), entry.mode)
    const stats = statsOf(file)
    if (stats) stamps.set(place, stats)
  }
  return stamps.values
}

/** A tree with changes applied, and its stamps. Throws if the changes do not make a tree. */
export function withChanges(
  base: { tree: Tree; stamps: Float64Array },
  changes: Changes & { stamps: Float64Array },
): { tree: Tree; stamps: Float64Array } {
  const [oldPlaces, newPlaces] = [indexOfTree(base.tree), indexOfTree(changes.entries)]
  const removed = new Set(changes.removed)
  const kept = base.tree.filter(({ path }) => !removed.has(path) && !newPlaces.has(path))
  const tree = sortTree([...kept, ...changes.entries])
  const stamps = Stamps.blank(tree.length)
  const kinds = new Map<string, TreeEntry['kind']>()
  for (const [place, { path, kind, sameAs }] of tree.entries()) {
    const isInFolder = path === '' || (kinds.get(parentOf(path)) === 'folder' && !/(^|\/)\.{0,2}$/.test(path))
    const isRepeated = kinds.has(path)
    kinds.set(path, kind)
    if (!isInFolder || isRepeated || (sameAs !== undefined && !kinds.has(sameAs) && newPlaces.has(path)))
      throw new Error(`"${path}" has no place in the tree`)
    const changed = newPlaces.get(path)
    if (changed === undefined) Stamps.copy(base.stamps, oldPlaces.get(path) ?? 0, stamps, place)
    else Stamps.copy(changes.stamps, changed, stamps, place)
  }
  return { tree, stamps }
}

function isClosed({ kind, mode }: TreeEntry): boolean {
  return kind === 'folder' ? (mode & 0o500) !== 0o500 : kind === 'file' && (mode & 0o400) === 0
}
