import { createHash, hash } from 'node:crypto'
import { readlinkSync, realpathSync, statSync } from 'node:fs'
import { canonicalJson } from '../input/json.ts'
import { readChunks } from './chunks.ts'
import { type Hashes, hashBothWays } from './line-ends.ts'
import { type Entry, walk } from './walk.ts'

export const LITTER: Set<string> = new Set(['.git', '.aec', '.DS_Store', 'Thumbs.db', '__pycache__', '.pytest_cache'])

/** True for what tools and file managers leave behind, which is never part of a task, a skill or an agent. */
export function isLitter({ dirent }: Entry): boolean {
  return LITTER.has(dirent.name)
}

export function digestOf(value: unknown): string {
  return hash('sha256', canonicalJson(value))
}

export function digestFile(file: string | Buffer): string {
  const sum = createHash('sha256')
  for (const chunk of readChunks(file)) sum.update(chunk)
  return sum.digest('hex')
}

/** Git keeps no other part of a mode, and a umask leaves this one alone, so it is the same in every clone. */
function isExecutable(file: string): boolean {
  return (statSync(file).mode & 0o100) !== 0
}

/** Whether a file can be run may change a result, so that counts with its contents. */
export function withMode(sha256: string, executable: boolean): string {
  return executable ? `${sha256}+x` : sha256
}

/** The digest of a file's or a folder's contents, wherever it lies. */
export function digestPath(path: string): string {
  return digestBothWays(path).exact
}

/** That digest, and the one in a checkout with LF line ends. `onFile` is told each file's exact one. */
export function digestBothWays(
  path: string,
  skip?: (entry: Entry) => boolean,
  onFile?: (file: string, digest: string) => void,
): Hashes {
  const real = realpathSync(path)
  const digest = (file: string): Hashes => {
    const [{ exact, withLf }, executable] = [hashBothWays(file), isExecutable(file)]
    onFile?.(file, withMode(exact, executable))
    return { exact: withMode(exact, executable), withLf: withMode(withLf, executable) }
  }
  if (!statSync(real).isDirectory()) return digest(real)
  const [exact, withLf] = [createHash('sha256'), createHash('sha256')]
  for (const { path, file, dirent } of walk(real, (entry) => isLitter(entry) || (skip?.(entry) ?? false))) {
    const link = dirent.isSymbolicLink() && `>${readlinkSync(file)}`
    const own = link ? { exact: link, withLf: link } : dirent.isFile() && digest(file)
    if (!own) continue
    exact.update(`${path}\0${own.exact}\0`)
    withLf.update(`${path}\0${own.withLf}\0`)
  }
  return { exact: exact.digest('hex'), withLf: withLf.digest('hex') }
}
