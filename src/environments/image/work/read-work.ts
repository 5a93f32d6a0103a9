import { posix } from 'node:path'
import { ARTIFACTS, type ChangedWork, WORKSPACE } from '../../../evidence/work/work.ts'
import { below, namesIn, onDisk, statsOf } from '../../../files/byte-paths.ts'
import { digestFile } from '../../../files/digest.ts'
import { describeEntry, type TreeEntry } from '../../../files/tree/entry.ts'
import type { SourceEntry } from '../../../files/tree/source.ts'
import type { Layers } from '../container/inside-paths.ts'

/** Deeper paths could not be opened. */
const MAX_PATH_BYTES = 3700
const MAX_REMOVED = 100_000

/**
 * The work in a container, as the evidence takes it. `root` holds a copy of what changed in the working directory, and
 * of the artifacts.
 */
export function readWork(
  root: string,
  layers: Layers,
  { workdir, merged }: { workdir: string; merged: string },
): ChangedWork {
  const changed: TreeEntry[] = []
  const removed: string[] = []
  const staged = new Map<string, SourceEntry>()
  const inside = (path: string): string => posix.join(workdir, path.slice(WORKSPACE.length))
  /** The host folders behind a folder of the image. A link there is not followed. */
  const foldersBehind = (path: string): string[] =>
    staged.get(path)?.kind === 'folder'
      ? layers.find(inside(path)).flatMap(({ file, stats }) => (stats.isDirectory() ? file : []))
      : []
  const noteStaged = (path: string, folders: string[]): void => {
    const file = folders
      .map((folder) => below(folder, posix.basename(path)))
      .find((file) => readable(() => statsOf(file)))
    const entry = file && readable(() => sourceEntry(file, path))
    if (entry) staged.set(path, entry)
  }
  const stagedNames = (folders: string[]): Set<string> =>
    new Set(folders.flatMap((folder) => readable(() => namesIn(folder)) ?? []))
  const remove = (path: string, folders: string[]): void => {
    if (removed.length >= MAX_REMOVED) return
    noteStaged(path, folders)
    removed.push(path)
    const own = foldersBehind(path)
    for (const name of stagedNames(own)) remove(below(path, name), own)
  }
  const visit = (path: string, folders: string[]): void => {
    const file = below(root, path)
    const stats = file.length < MAX_PATH_BYTES ? statsOf(file) : undefined
    if (!stats || stats.isCharacterDevice()) return
    noteStaged(path, folders)
    changed.push(describeEntry(file, path))
    const own = foldersBehind(path)
    const now = new Set(stats.isDirectory() && own.length > 0 ? readable(() => namesIn(merged + inside(path))) : [])
    const isListed = !stats.isDirectory() || now.size > 0 || readable(() => namesIn(merged + inside(path)))
    for (const name of isListed ? stagedNames(own) : []) if (!now.has(name)) remove(below(path, name), own)
    for (const name of stats.isDirectory() ? namesIn(file).sort() : []) visit(below(path, name), own)
  }

  staged.set(WORKSPACE, { path: WORKSPACE, kind: 'folder', mode: 0o755, mtime: 0 })
  for (const top of [ARTIFACTS, WORKSPACE]) visit(top, [])
  const linkEnds = changed.flatMap(({ path, target }) => {
    if (!target || !path.startsWith(WORKSPACE)) return []
    const end = posix.relative(workdir, posix.resolve(posix.dirname(inside(path)), target))
    return /^\.\.(\/|$)/.test(end) ? [] : [[path, below(WORKSPACE, end)] as const]
  })
  return { root, changed, removed, staged: (path) => staged.get(path), moves: {}, linkEnds: new Map(linkEnds) }
}

function sourceEntry(file: string, path: string): SourceEntry {
  const entry = describeEntry(file, path)
  if (entry.kind !== 'file') return entry
  return { ...entry, sha256: digestFile(onDisk(file)), from: { file, ctimeMs: statsOf(file)?.ctimeMs ?? 0 } }
}

/** Undefined for what only one of the image's other users may read. */
function readable<Value>(read: () => Value): Value | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}
