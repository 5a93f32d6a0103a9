import { constants, existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { digestPath } from '../evidence/digest.ts'
import { holdsRun } from '../evidence/run-folder.ts'
import type { Entry } from '../evidence/walk.ts'
import { isRuntime } from '../isolation/index.ts'
import { allows } from '../isolation/paths.ts'
import { isPackage } from '../tasks/package.ts'
import type { SuitePlanning } from './planning.ts'

const LOCK_FILES = ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock']
const BY_PRODUCT =
  /^(logs?|coverage|\.coverage|\.\w*cache|\.turbo|\.idea|\.vscode|nohup\.out)$|\.(log(\.\d+)?|tsbuildinfo|sw[op])$|~$/

/** The digests of what a program can read in these files and folders. A lock file stands for `node_modules`. */
export function digestContents(paths: string[], planning: SuitePlanning, skip?: (entry: Entry) => boolean): string[] {
  const unseen = ({ file, dirent }: Entry): boolean =>
    dirent.name === 'node_modules' ||
    dirent.name.startsWith('.env') ||
    planning.hidden.has(file) ||
    (dirent.isDirectory() && (isPackage(file) || holdsRun(file)))
  return [...new Set(paths)].map((path) => {
    planning.dependencies.add(path)
    return planning.shared.once(`contents ${skip?.name} ${planning.declaration.name} ${path}`, () =>
      digestPath(path, (entry) => unseen(entry) || (skip?.(entry) ?? false)),
    )
  })
}

/** True for what lies among an agent's code and is no part of it. In a mount, a log may well be data. */
export function isBesideCode({ file, dirent }: Entry): boolean {
  if (BY_PRODUCT.test(dirent.name) || (dirent.isDirectory() && isRuntime(file))) return true
  return !dirent.isSymbolicLink() && !allows(file, constants.R_OK)
}

/** The lock file of the packages that a script can import. */
export function lockFilesAbove(file: string): string[] {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const locks = LOCK_FILES.map((name) => join(folder, name)).filter(existsSync)
    if (locks.length > 0) return locks
  }
  return []
}
