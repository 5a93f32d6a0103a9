// A workspace's own git repositories, read as files: git itself would obey their settings.
import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { nameOf, onDisk } from '../byte-paths.ts'
import { placeAfter, type Tree } from './entry.ts'
import { type SourceEntry, stagedBytes } from './source.ts'

export interface Repository {
  /** Its `.git` folder. */
  path: string
  /** All that this holds, by the path below it. */
  entries: Map<string, SourceEntry>
}

export function repositoriesIn(tree: Tree<SourceEntry>): Repository[] {
  return tree.flatMap(({ path, kind }, place) => {
    if (kind !== 'folder' || nameOf(path) !== '.git') return []
    const inside = tree.slice(place + 1, placeAfter(tree, place))
    return { path, entries: new Map(inside.map((entry) => [entry.path.slice(path.length + 1), entry])) }
  })
}

/** HEAD and every ref, packed or loose. They are the same in every copy of a history, however it is stored. */
export function refsOf({ entries }: Repository): Record<string, string> {
  const read = (entry?: SourceEntry): string => (entry?.kind === 'file' ? stagedBytes(entry, {}).toString().trim() : '')
  const packed = [...read(entries.get('packed-refs')).matchAll(/^([0-9a-f]+) (\S+)/gm)].map(([, id, name]) => [
    name,
    id,
  ])
  const loose = [...entries]
    .filter(([name, { kind }]) => kind === 'file' && /^(HEAD$|refs\/|reftable\/)/.test(name))
    .map(([name, entry]) => [name, name.startsWith('reftable/') ? entry.sha256 : read(entry)])
  return Object.fromEntries([...packed, ...loose])
}

/** Whether a repository stores a file with exactly these contents, in any commit. */
export function holdsBlob({ entries }: Repository, bytes: Buffer): boolean {
  const blob = Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes])
  const ids = [hash('sha1', blob), hash('sha256', blob)]
  if (ids.some((id) => entries.has(`objects/${id.slice(0, 2)}/${id.slice(2)}`))) return true
  // A pack's index lists the id of each of its objects as plain bytes.
  return [...entries].some(([name, { from }]) => {
    const index = from && /^objects\/pack\/.*\.idx$/.test(name) && readFileSync(onDisk(from.file))
    return index && ids.some((id) => index.includes(Buffer.from(id, 'hex')))
  })
}
