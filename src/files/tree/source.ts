import { hash } from 'node:crypto'
import { constants, copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import type { Source } from '../../contracts/environment.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { onDisk, statsOf, toText } from '../byte-paths.ts'
import { digestFile } from '../digest.ts'
import { type Moves, relocateBytes } from '../relocate.ts'
import { share, unshareCached } from '../shared.ts'
import type { Tree, TreeEntry } from './entry.ts'

/** Up to this size, a file is read whole. */
export const SMALL_FILE_BYTES = 1024 * 1024
const MAY_NAME_PATHS = /\.(sh|bash|py|[cm]?[jt]s|md)$/

/** An entry of an author's folder, as the plan found it. */
export interface SourceEntry extends TreeEntry {
  /** Where a file's contents come from. */
  from?: { file: string; ctimeMs: number }
  /** Its contents, if they are kept in memory. */
  held?: Uint8Array
  /** The SHA-256 that the file has with LF line ends. */
  withLf?: string
  /** True for bookkeeping, such as a repository's index, which may change without changing the task. */
  incidental?: boolean
}

export function shareSource(tree: Tree<SourceEntry>): Source {
  const bytes = tree.reduce((sum, { size = 0 }) => sum + size, 0)
  const longestPath = tree.reduce((most, { path }) => Math.max(most, path.length), 0)
  return { tree: share(tree), entries: tree.length, bytes, longestPath }
}

export function treeOf({ tree }: Source): Tree<SourceEntry> {
  return unshareCached<Tree<SourceEntry>>(tree)
}

/** Makes a new file with the contents that the plan found. */
export function writeSource(entry: SourceEntry, file: string | Buffer, moves: Moves): void {
  if ((entry.size ?? 0) <= SMALL_FILE_BYTES) {
    writeFileSync(file, stagedBytes(entry, moves), { flag: 'wx', mode: 0o600 })
    return
  }
  // Some file systems can share a large file's blocks.
  copyFileSync(sourceFile(entry), file, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL)
  requireUnchanged(entry, () => digestFile(file))
}

/** A file's contents as they are laid out. Paths are replaced only in small scripts and Markdown files. */
export function stagedBytes(entry: SourceEntry, moves: Moves): Buffer {
  const bytes = entry.held ? Buffer.from(entry.held) : readFileSync(sourceFile(entry))
  if (!entry.held) requireUnchanged(entry, () => hash('sha256', bytes))
  return mayNamePaths(entry) ? relocateBytes(bytes, moves) : bytes
}

export function mayNamePaths({ path, size = 0 }: Pick<TreeEntry, 'path' | 'size'>): boolean {
  return size <= SMALL_FILE_BYTES && MAY_NAME_PATHS.test(path)
}

function sourceFile(entry: SourceEntry): string | Buffer {
  const file = entry.from?.file ?? ''
  if (!statsOf(file)?.isFile()) throw changed(entry)
  return onDisk(file)
}

function requireUnchanged(entry: SourceEntry, hashOfCopy: () => string): void {
  if (entry.incidental || statsOf(entry.from?.file ?? '')?.ctimeMs === entry.from?.ctimeMs) return
  if (hashOfCopy() !== entry.sha256) throw changed(entry)
}

function changed({ from }: SourceEntry): InvalidTrial {
  const file = toText(from?.file ?? '')
  return new InvalidTrial('input_changed', `${file} changed during the run. Resume it, or start another.`)
}
