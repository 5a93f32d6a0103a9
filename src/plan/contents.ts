import { constants, existsSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import type { Pin } from '../contracts/plan.ts'
import { isRuntime } from '../environments/index.ts'
import { isBroad } from '../environments/places.ts'
import { holdsRun } from '../evidence/recognise-run.ts'
import { digestPath } from '../files/digest.ts'
import { allows } from '../files/paths.ts'
import { pin } from '../files/pins.ts'
import type { Entry } from '../files/walk.ts'
import { isPackage } from '../tasks/package.ts'
import type { SuitePlanning } from './planning.ts'

const LOCK_FILES = ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock']
const BY_PRODUCT =
  /^(logs?|coverage|\.coverage|\.\w*cache|\.turbo|\.idea|\.vscode|nohup\.out)$|\.(log(\.\d+)?|tsbuildinfo|sw[op])$|~$/

/** Each is looked at before and after every session. */
const MAX_PINS = 5000

export interface Contents {
  digest: string
  pins: Pin[]
}

/** What a program can read in each of these files and folders. A lock file stands for `node_modules`. */
export function digestContents(paths: string[], planning: SuitePlanning, skip?: (entry: Entry) => boolean): Contents[] {
  const unseen = ({ file, dirent }: Entry): boolean =>
    dirent.name === 'node_modules' ||
    dirent.name.startsWith('.env') ||
    planning.hidden.has(file) ||
    (dirent.isDirectory() && (isPackage(file) || holdsRun(file)))
  return [...new Set(paths)].map((path) => {
    planning.dependencies.add(path)
    return planning.shared.once(`contents ${skip?.name} ${planning.declaration.name} ${path}`, () => {
      const pins: Pin[] = []
      // People go on working in their project during a run, and may well send its output there.
      const real = realpathSync(path)
      const isPinned = !statSync(real).isDirectory() || !isBroad(real)
      const digest = digestPath(
        path,
        (entry) => unseen(entry) || (skip?.(entry) ?? false),
        (file, digest) => {
          if (isPinned && pins.length < MAX_PINS && !isByProduct(relative(dirname(real), file)))
            pins.push(pin(file, digest))
        },
      )
      return { digest, pins }
    })
  })
}

/** True for what lies among an agent's code and is no part of it. In a mount, a log may well be data. */
export function isBesideCode({ file, dirent }: Entry): boolean {
  if (BY_PRODUCT.test(dirent.name) || (dirent.isDirectory() && isRuntime(file))) return true
  return !dirent.isSymbolicLink() && !allows(file, constants.R_OK)
}

function isByProduct(path: string): boolean {
  return path.split('/').some((name) => BY_PRODUCT.test(name))
}

/** The lock file of the packages that a script can import. */
export function lockFilesAbove(file: string): string[] {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const locks = LOCK_FILES.map((name) => join(folder, name)).filter(existsSync)
    if (locks.length > 0) return locks
  }
  return []
}
