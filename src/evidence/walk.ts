import { type Dirent, readdirSync } from 'node:fs'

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
    if (dirent.isDirectory()) yield* walk(root, skip, `${path}/`)
  }
}
