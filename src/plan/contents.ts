import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { digestPath } from '../evidence/digest.ts'
import { holdsRun } from '../evidence/run-folder.ts'
import type { Entry } from '../evidence/walk.ts'
import { isPackage } from '../tasks/package.ts'
import type { SuitePlanning } from './planning.ts'

const LOCK_FILES = ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock']

/** The digests of what a program can read in these files and folders. A lock file stands for `node_modules`. */
export function digestContents(paths: string[], planning: SuitePlanning): string[] {
  const unseen = ({ file, dirent }: Entry): boolean =>
    dirent.name === 'node_modules' ||
    dirent.name.startsWith('.env') ||
    planning.hidden.has(file) ||
    (dirent.isDirectory() && (isPackage(file) || holdsRun(file)))
  return [...new Set(paths)].map((path) => {
    planning.dependencies.add(path)
    return planning.shared.once(`contents ${planning.declaration.name} ${path}`, () => digestPath(path, unseen))
  })
}

/** The lock file of the packages that a script can import. */
export function lockFilesAbove(file: string): string[] {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const locks = LOCK_FILES.map((name) => join(folder, name)).filter(existsSync)
    if (locks.length > 0) return locks
  }
  return []
}
