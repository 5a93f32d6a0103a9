import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, posix } from 'node:path'
import { readUserText } from '../input/user-files.ts'
import { ancestors } from './paths.ts'

/** Says whether the `.dockerignore` of a folder hides a path in it. */
export function dockerIgnores(cwd: string, file: string = join(cwd, '.dockerignore')): (path: string) => boolean {
  if (!existsSync(file)) return () => false
  const { globSync }: typeof import('tinyglobby') = createRequire(import.meta.url)('tinyglobby')
  const options = { cwd, dot: true, onlyFiles: false, expandDirectories: false }
  // As in Docker, a rule starts at the top, covers all that is below a match, and the last one to match decides.
  const verdicts = new Map<string, boolean>()
  for (const rule of readUserText(file)
    .split('\n')
    .map((line) => line.trim())) {
    const pattern = posix.resolve('/', rule.replace(/^!\s*/, '')).slice(1)
    if (!pattern || rule.startsWith('#')) continue
    for (const path of globSync([pattern, `${pattern}/**`], options))
      verdicts.set(path.replace(/\/$/, ''), !rule.startsWith('!'))
  }
  const wanted = new Set([...verdicts].flatMap(([path, isIgnored]) => (isIgnored ? [] : ancestors(path))))
  return (path) => verdicts.has(path) && !wanted.has(path)
}
