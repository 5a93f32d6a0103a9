import { createHash, hash } from 'node:crypto'
import { readlinkSync, realpathSync, statSync } from 'node:fs'
import { canonicalJson } from '../contracts/json.ts'
import { readChunks } from './chunks.ts'
import { type Entry, walk } from './walk.ts'

const LITTER = new Set(['.git', '.aec', '.DS_Store', 'Thumbs.db', '__pycache__', '.pytest_cache'])

/** True for what tools and file managers leave behind, which is never part of a task, a skill or an agent. */
export function isLitter({ dirent }: Entry): boolean {
  return LITTER.has(dirent.name)
}

export function digestOf(value: unknown): string {
  return hash('sha256', canonicalJson(value))
}

export function digestFile(file: string): string {
  const sum = createHash('sha256')
  for (const chunk of readChunks(file)) sum.update(chunk)
  return sum.digest('hex')
}

/** The digest of a file's or a folder's contents, wherever it lies. */
export function digestPath(path: string, skip?: (entry: Entry) => boolean): string {
  const real = realpathSync(path)
  if (!statSync(real).isDirectory()) return digestFile(real)
  const sum = createHash('sha256')
  for (const { path, file, dirent } of walk(real, (entry) => isLitter(entry) || (skip?.(entry) ?? false))) {
    if (dirent.isFile()) sum.update(`${path}\0${digestFile(file)}\0`)
    else if (dirent.isSymbolicLink()) sum.update(`${path}\0>${readlinkSync(file)}\0`)
  }
  return sum.digest('hex')
}
