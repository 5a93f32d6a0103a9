import { existsSync, readdirSync } from 'node:fs'
import { join, posix } from 'node:path'
import { globSync } from 'tinyglobby'
import { isLitter } from '../files/digest.ts'
import { ancestors } from '../files/paths.ts'
import { walk } from '../files/walk.ts'
import { readUserText } from '../input/user-files.ts'
import { type PackageFile, readFileSet } from './file-set.ts'

/** What describes the image, or belongs to a treatment, and so is never staged. */
export const UNSTAGED = /^(Dockerfile|docker-compose\.ya?ml|\.dockerignore|skills)(\/|$)/

/** Files by their path. Null stands for an empty folder. */
export type Sources = Map<string, PackageFile | null>

/** What an `environment/` folder has to stage, less what its `.dockerignore` hides. */
export function readBuildContext(environment: string): Sources {
  if (!existsSync(environment)) return new Map()
  const verdicts = ignoreVerdicts(environment)
  const wanted = new Set([...verdicts].flatMap(([path, isIgnored]) => (isIgnored ? [] : ancestors(path))))
  // Hidden files are not even read: a virtual environment among them is large, and its links may be broken.
  const skip = (path: string): boolean => UNSTAGED.test(path) || (verdicts.has(path) && !wanted.has(path))
  const sources: Sources = readFileSet(environment, skip)
  for (const { path, file, dirent } of walk(environment, (entry) => isLitter(entry) || skip(entry.path))) {
    if (dirent.isDirectory() && readdirSync(file).length === 0) sources.set(path, null)
  }
  return sources
}

/** The files and folders that a Dockerfile's globs match. */
export function globContext(patterns: string[], cwd: string): string[] {
  const options = { cwd, dot: true, onlyFiles: false, expandDirectories: false }
  return globSync(patterns, options).map((path) => path.replace(/\/$/, ''))
}

/** As in Docker, a rule starts at the top, covers all that is below a match, and the last one to match decides. */
function ignoreVerdicts(cwd: string): Map<string, boolean> {
  const file = join(cwd, '.dockerignore')
  const verdicts = new Map<string, boolean>()
  for (const line of existsSync(file) ? readUserText(file).split('\n') : []) {
    const rule = line.trim()
    const pattern = posix.resolve('/', rule.replace(/^!\s*/, '')).slice(1)
    if (!pattern || rule.startsWith('#')) continue
    for (const path of globContext([pattern, `${pattern}/**`], cwd)) verdicts.set(path, !rule.startsWith('!'))
  }
  return verdicts
}
