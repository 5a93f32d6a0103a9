import { existsSync, realpathSync, statSync } from 'node:fs'
import { ConfigError } from '../input/errors.ts'
import { isLitter } from './digest.ts'
import { walk } from './walk.ts'

/**
 * The real place of each file below a folder, by its path in the folder. A package or a skill is its author's own, so
 * links are followed: an agent gets a copy of what they lead to.
 */
export function filesThroughLinks(
  folder: string,
  skip?: (path: string) => boolean,
  above: string[] = [],
): Map<string, string> {
  const root = realpathSync(folder)
  const chain = [...above, root]
  const files = new Map<string, string>()
  for (const { path, file, dirent } of walk(folder, (entry) => isLitter(entry) || (skip?.(entry.path) ?? false))) {
    if (dirent.isDirectory()) continue
    const real = dirent.isFile() ? `${root}/${path}` : existsSync(file) && realpathSync(file)
    if (!real || chain.includes(real)) throw new ConfigError({ file, message: 'is a broken or circular link' })
    const stats = statSync(real)
    if (stats.isFile()) files.set(path, real)
    else if (!stats.isDirectory()) throw new ConfigError({ file, message: 'is not a regular file' })
    else {
      const below = filesThroughLinks(file, (inner) => skip?.(`${path}/${inner}`) ?? false, chain)
      for (const [inner, place] of below) files.set(`${path}/${inner}`, place)
    }
  }
  return files
}
