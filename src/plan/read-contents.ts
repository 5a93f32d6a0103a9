import { constants, existsSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { DigestedFile, Pin } from '../contracts/plan.ts'
import { isRuntime } from '../environments/installation/runtime.ts'
import { isBroad } from '../environments/places.ts'
import { BUILD_CACHES, isTaskOrRun } from '../environments/view/secrets.ts'
import { digestBothWays } from '../files/digest.ts'
import { allows, ancestors, trace } from '../files/paths.ts'
import { pin } from '../files/pins.ts'
import type { Entry } from '../files/walk.ts'

const LOCK_FILES = ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb']

/** Each is looked at before and after every session. */
const MAX_PINS = 5000

export interface Contents {
  digest: string
  /** The digest in a checkout with LF line ends. */
  withLf: string
  pins: Pin[]
  /** Its first files, whether or not they are pinned. */
  files: DigestedFile[]
}

export interface Reading {
  /** A verifier's mount, an agent's mount, or the agent's own files. */
  kind: 'verifier' | 'mount' | 'root'
  hidden: string[]
  projects: string[]
}

/**
 * Digests what a program can read in a file or a folder. Stored baselines hold the digests of verifiers' mounts, so the
 * rules for those never change.
 */
export function readContents(path: string, { kind, hidden, projects }: Reading): Contents {
  const real = realpathSync(path)
  const isFolder = statSync(real).isDirectory()
  const unseen = new Set(kind === 'verifier' || !isFolder ? hidden : hidden.map((path) => trace(path).real))
  const isLeftOut = (entry: Entry): boolean => {
    const { file, dirent } = entry
    if (dirent.name.startsWith('.env') || unseen.has(file)) return true
    if (kind === 'root' ? isNoPartOfAgent(entry, projects) : dirent.name === 'node_modules') return true
    if (!dirent.isDirectory()) return false
    return kind === 'verifier' ? hasNamesOfTaskOrRun(file) : isTaskOrRun(file)
  }
  // People go on working in their project during a run, and may well send its output there.
  const isPinned = !isFolder || !isBroad(real, projects)
  const files: DigestedFile[] = []
  const { exact, withLf } = digestBothWays(path, isLeftOut, (file, digest) => {
    if (files.length < MAX_PINS) files.push({ file, digest })
  })
  return { digest: exact, withLf, pins: isPinned ? files.map(({ file, digest }) => pin(file, digest)) : [], files }
}

/** The lock file of the packages that a script can import. */
export function lockFilesAbove(file: string): string[] {
  const byFolder = ancestors(dirname(file)).map((folder) => LOCK_FILES.map((name) => join(folder, name)))
  return byFolder.find((locks) => locks.some(existsSync))?.filter(existsSync) ?? []
}

/** True for packages that a lock file stands for, an installed runtime, and what the agent cannot read. */
function isNoPartOfAgent({ file, dirent }: Entry, projects: string[]): boolean {
  if (dirent.name === 'node_modules') return lockFilesAbove(file).length > 0
  if (BUILD_CACHES.includes(dirent.name) && basename(dirname(file)) === 'node_modules') return true
  if (dirent.isDirectory() && isRuntime(file, projects)) return true
  return !dirent.isSymbolicLink() && !allows(file, constants.R_OK)
}

function hasNamesOfTaskOrRun(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name))
  return has('task.toml') || (has('manifest.json') && has('trials'))
}
