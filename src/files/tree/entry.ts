import { lstatSync, type Stats } from 'node:fs'
import { onDisk, targetOf } from '../byte-paths.ts'

/** One file, folder or link of a tree. Its paths are byte paths. */
export interface TreeEntry {
  /** Below the tree's root, which itself has the empty path. */
  path: string
  kind: 'file' | 'folder' | 'link' | 'fifo' | 'socket'
  mode: number
  /** In microseconds, the finest that Node can set. */
  mtime: number
  size?: number
  /** Absent for a file whose contents were too large to save. */
  sha256?: string
  target?: string
  /** For a hard link: the first path of the same file. The first names itself. */
  sameAs?: string
  /** True for a folder that was not looked into. */
  unread?: boolean
}

/** Entries in an order in which each folder comes just before all that it holds. */
export type Tree<Entry extends TreeEntry = TreeEntry> = Entry[]

export function describeEntry(file: string, path: string): TreeEntry {
  const stats = lstatSync(onDisk(file), { bigint: true })
  const common = { path, mode: Number(stats.mode) & 0o7777, mtime: Number(stats.mtimeNs / 1000n) }
  if (stats.isFile()) return { ...common, kind: 'file', size: Number(stats.size) }
  if (stats.isSymbolicLink()) return { ...common, kind: 'link', target: targetOf(file) }
  if (stats.isDirectory()) return { ...common, kind: 'folder' }
  return { ...common, kind: stats.isSocket() ? 'socket' : 'fifo' }
}

export function folderEntry(path: string, mode = 0o755): TreeEntry {
  return { path, kind: 'folder', mode, mtime: Date.now() * 1000 }
}

export function sortTree<Entry extends TreeEntry>(entries: Entry[]): Tree<Entry> {
  // No name holds a NUL, so with it in place of "/", a folder's contents sort before its siblings.
  const keyed = entries.map((entry) => ({ entry, key: entry.path.replaceAll('/', '\0') }))
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ entry }) => entry)
}

/** Gives `sameAs` to the entries of a tree that share an inode. */
export function groupHardLinks(tree: Tree, inodeOf: (entry: TreeEntry) => unknown): void {
  const firsts = new Map<unknown, TreeEntry>()
  for (const entry of tree) {
    const inode = inodeOf(entry)
    if (inode === undefined) continue
    const first = firsts.get(inode)
    if (first) first.sameAs = entry.sameAs = first.path
    else firsts.set(inode, entry)
  }
}

/** True if a file has other names. A folder's link count says something else. */
export function hasOtherNames(stats: Stats): boolean {
  return stats.nlink > 1 && !stats.isDirectory()
}

const indexes = new WeakMap<Tree, Map<string, number>>()

/** Each entry's place in a tree, by its path. */
export function indexOfTree(tree: Tree): Map<string, number> {
  const index = indexes.get(tree) ?? new Map(tree.map(({ path }, place) => [path, place]))
  indexes.set(tree, index)
  return index
}

/** The place of the first entry after this one and all that it holds. */
export function placeAfter(tree: Tree, place: number): number {
  const path = tree[place]?.path
  if (!path) return tree.length
  let next = place + 1
  while (tree[next]?.path.startsWith(`${path}/`)) next++
  return next
}
