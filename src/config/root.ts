import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { ancestors } from '../files/paths.ts'

/** The nearest folder that holds runs or a package. Finding it runs no config, and loads nothing to parse one. */
export function projectRoot(cwd: string): string {
  const isRoot = (folder: string): boolean =>
    ['.aec/runs', 'package.json'].some((name) => existsSync(join(folder, name)))
  return ancestors(resolve(cwd)).find(isRoot) ?? resolve(cwd)
}
