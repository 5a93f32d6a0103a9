import { hash } from 'node:crypto'
import { chmodSync, constants, copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Pin } from '../contracts/plan.ts'
import { copyFile } from '../files/chunks.ts'
import { digestFile, digestOf, isExecutable, withMode } from '../files/digest.ts'
import { filesThroughLinks } from '../files/linked-files.ts'
import { pin, requireUnchanged } from '../files/pins.ts'
import { ConfigError } from '../input/errors.ts'
import { undoUmask, usualMode } from './modes.ts'
import { MAX_BYTES } from './snapshot.ts'

const SCRIPT = /\.(sh|bash|py|[cm]?[jt]s|md)$/
const SHELL_SCRIPT = /\.(sh|bash)$/
const MAX_FILES = 200_000
const MAX_SCRIPT_BYTES = 1024 * 1024

export interface PackageFile {
  /** Its real path on the host. */
  file: string
  size: number
  sha256: string
  executable: boolean
  /** The bytes of a script or document, one to a character, in which paths may need rewriting. */
  text: string | null
  /** For a file that is not held as text, and so is copied from the disk. */
  pin?: Pin
}

/** Files by their path in the set, with `/`. */
export type FileSet = Map<string, PackageFile>

/** The files below a folder of a package, if it exists. */
export function readFileSet(folder: string, skip?: (path: string) => boolean): FileSet {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return new Map()
  const files = [...filesThroughLinks(folder, skip)].map(([path, file]) => ({ path, file, size: statSync(file).size }))
  // Before any is read. A larger workspace could not be frozen whole, and its verifier would miss files.
  if (files.length > MAX_FILES || files.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES)
    throw new ConfigError({
      file: folder,
      message: `holds over ${MAX_FILES} files or 4 GiB. Give large data as a mount.`,
    })
  return new Map(files.map(({ path, file, size }) => [path, readPackageFile(path, file, size)]))
}

export function digestFileSet(set: FileSet): string {
  const digests = [...set].map(([path, { sha256, executable }]) => [path.normalize(), withMode(sha256, executable)])
  return digestOf(Object.fromEntries(digests))
}

/** Copies a set into a new folder, and gives the text of each file that it wrote from memory. */
export function writeFileSet(set: FileSet, folder: string, rewrite: (text: string) => string): Map<string, Buffer> {
  const written = new Map<string, Buffer>()
  requireUnchanged([...set.values()].flatMap(({ pin }) => pin ?? []))
  mkdirSync(folder, { recursive: true })
  for (const [path, { file, size, executable, text }] of set) {
    const target = join(folder, path)
    if (path.includes('/')) mkdirSync(dirname(target), { recursive: true })
    const mode = usualMode(executable)
    if (text !== null) {
      const bytes = Buffer.from(rewrite(text), 'latin1')
      writeFileSync(target, bytes, { mode })
      written.set(path, bytes)
    } else if (size <= MAX_SCRIPT_BYTES) copyFile(file, target, mode)
    else {
      // Some file systems can share a large file's blocks.
      copyFileSync(file, target, constants.COPYFILE_FICLONE)
      chmodSync(target, mode)
    }
    undoUmask(target, mode)
  }
  return written
}

/** One that is held in memory. `file` is where its bytes come from. */
export function textFile(file: string, bytes: Buffer, executable: boolean): PackageFile {
  return { file, size: bytes.length, executable, text: bytes.toString('latin1'), sha256: hash('sha256', bytes) }
}

function readPackageFile(path: string, file: string, size: number): PackageFile {
  const executable = isExecutable(file)
  if (!SCRIPT.test(path) || size > MAX_SCRIPT_BYTES) {
    const sha256 = digestFile(file)
    return { file, size, executable, sha256, text: null, pin: pin(file, withMode(sha256, executable)) }
  }
  let text = readFileSync(file, 'latin1')
  // A shell takes a byte-order mark or a carriage return as part of a command, and so does the kernel in a `#!` line.
  if (SHELL_SCRIPT.test(path) || /^(\xEF\xBB\xBF)?#!/.test(text))
    text = text.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n')
  return textFile(file, Buffer.from(text, 'latin1'), executable)
}
