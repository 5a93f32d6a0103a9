import { hash } from 'node:crypto'
import {
  chmodSync,
  constants,
  copyFileSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { ConfigError } from '../contracts/errors.ts'
import { digestFile, digestOf, isLitter } from '../evidence/digest.ts'
import { walk } from '../evidence/walk.ts'

const SCRIPT = /\.(sh|bash|py|[cm]?[jt]s|md)$/
const SHELL_SCRIPT = /\.(sh|bash)$/
const MAX_SCRIPT_BYTES = 1024 * 1024
const MAX_LINK_DEPTH = 8

export interface PackageFile {
  /** Its real path on the host. */
  file: string
  size: number
  sha256: string
  executable: boolean
  /** The bytes of a script or document, one to a character, in which paths may need rewriting. */
  text: string | null
}

/** Files by their path in the set, with `/`. */
export type FileSet = Map<string, PackageFile>

/** The files below a folder of a package, if it exists. A package is its author's own, so links are followed. */
export function readFileSet(folder: string, skip?: (path: string) => boolean, depth = 0): FileSet {
  const set: FileSet = new Map()
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return set
  for (const entry of walk(folder, (entry) => isLitter(entry) || (skip?.(entry.path) ?? false))) {
    if (entry.dirent.isDirectory()) continue
    const stats = statSync(entry.file, { throwIfNoEntry: false })
    if (stats?.isFile()) set.set(entry.path, readPackageFile(entry.file))
    else if (stats?.isDirectory() && depth < MAX_LINK_DEPTH) {
      for (const [path, file] of readFileSet(entry.file, undefined, depth + 1)) set.set(`${entry.path}/${path}`, file)
    } else throw new ConfigError({ file: entry.file, message: 'is a broken or circular link, or not a regular file' })
  }
  return set
}

export function digestFileSet(set: FileSet): string {
  return digestOf(Object.fromEntries([...set].map(([path, { sha256 }]) => [path.normalize(), sha256])))
}

/** Copies a set into a new folder, and gives the text of each file that it wrote from memory. */
export function writeFileSet(set: FileSet, folder: string, rewrite: (text: string) => string): Map<string, Buffer> {
  const written = new Map<string, Buffer>()
  mkdirSync(folder, { recursive: true })
  for (const [path, { file, size, executable, text }] of set) {
    const target = join(folder, path)
    if (path.includes('/')) mkdirSync(dirname(target), { recursive: true })
    const mode = executable ? 0o755 : 0o644
    if (text !== null) {
      const bytes = Buffer.from(rewrite(text), 'latin1')
      writeFileSync(target, bytes, { mode })
      written.set(path, bytes)
    } else if (size <= MAX_SCRIPT_BYTES) {
      // Node's copy truncates its target, and ext4 then sends the file to the disk at once.
      writeFileSync(target, readFileSync(file), { mode })
    } else {
      copyFileSync(file, target, constants.COPYFILE_FICLONE)
      chmodSync(target, mode)
    }
  }
  return written
}

function readPackageFile(path: string): PackageFile {
  const file = realpathSync(path)
  const { mode, size } = statSync(file)
  const executable = (mode & 0o100) !== 0
  if (!SCRIPT.test(path) || size > MAX_SCRIPT_BYTES)
    return { file, size, executable, sha256: digestFile(file), text: null }
  let text = readFileSync(file, 'latin1')
  // A shell takes a byte-order mark or a carriage return as part of a command, and so does the kernel in a `#!` line.
  if (SHELL_SCRIPT.test(path) || /^(\xEF\xBB\xBF)?#!/.test(text))
    text = text.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n')
  return { file, size, executable, text, sha256: hash('sha256', Buffer.from(text, 'latin1')) }
}
