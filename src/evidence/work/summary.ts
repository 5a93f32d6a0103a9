import { toText } from '../../files/byte-paths.ts'
import { digestOf } from '../../files/digest.ts'
import type { TreeEntry } from '../../files/tree/entry.ts'
import { type ChangedWork, WORKSPACE } from './work.ts'

const MAX_LISTED_DELETIONS = 5000

/** Covers contents, modes and links, but not times, so that equal work has an equal digest. */
export function digestWork({ changed, removed, staged }: ChangedWork): string {
  const facts = (entry?: TreeEntry): string =>
    [entry?.kind, entry?.mode, entry?.sha256, entry?.target, entry?.sameAs].join()
  const differing = changed.filter((entry) => facts(entry) !== facts(staged(entry.path)))
  return digestOf([differing.map((entry) => [entry.path, facts(entry)]), removed])
}

export function deletedIn({ removed, staged }: ChangedWork): string[] {
  const files = removed.filter((path) => path.startsWith(`${WORKSPACE}/`) && staged(path)?.kind !== 'folder')
  return files.slice(0, MAX_LISTED_DELETIONS).map((path) => toText(path.slice(WORKSPACE.length + 1)))
}
