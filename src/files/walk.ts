import { type Dirent, lstatSync, readdirSync } from 'node:fs'
import { ConfigError } from '../input/errors.ts'

export interface Entry {
  /** Relative to the root, with `/`. */
  path: string
  file: string
  dirent: Dirent
}

/** Everything below a folder in name order, following no link. A folder is read only after it has been yielded. */
export function* walk(root: string, skip?: (entry: Entry) => boolean, prefix = ''): Generator<Entry> {
  const dirents = readdirSync(`${root}/${prefix}`, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
  for (const dirent of dirents) {
    const path = prefix + dirent.name
    const entry = { path, file: `${root}/${path}`, dirent }
    if (skip?.(entry)) continue
    yield entry
    if (!dirent.isDirectory()) continue
    if (isGarbled(entry) && !lstatSync(entry.file, { throwIfNoEntry: false })?.isDirectory())
      throw new ConfigError({ file: entry.file, message: 'has a name that is not UTF-8' })
    yield* walk(root, skip, `${path}/`)
  }
}

/** Bytes that are not UTF-8 are read as U+FFFD, so such an entry's `file` may be another file, even a link. */
function isGarbled({ dirent }: Entry): boolean {
  return dirent.name.includes('\uFFFD')
}
