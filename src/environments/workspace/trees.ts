// Runs off the main thread.
import { readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import type { Source } from '../../contracts/environment.ts'
import type { AuthorsFiles } from '../../contracts/workspace.ts'
import { WORKSPACE } from '../../evidence/work/work.ts'
import { parentOf, toBytes, toText } from '../../files/byte-paths.ts'
import { digestOf } from '../../files/digest.ts'
import { ancestors, isWithin, trace } from '../../files/paths.ts'
import { sortTree, type Tree } from '../../files/tree/entry.ts'
import { readFolder } from '../../files/tree/read-folder.ts'
import { type SourceEntry, shareSource, treeOf } from '../../files/tree/source.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import { stage } from '../host/stage.ts'
import { emptyTree } from './empty.ts'

const LISTING = 'listing'

/** An author's folders as one source, without what is hidden. Its digest covers every byte and mode. */
export function mergeFiles(files: AuthorsFiles[], hidden: readonly string[]): { source: Source; digest: string } {
  const tree = merge([emptyTree(), ...files.map((one) => withoutHidden(one, hidden))])
  const facts = tree.map(({ path, kind, mode, sha256, target }) => [path, kind, mode, sha256, target])
  return { source: shareSource(tree), digest: digestOf(facts) }
}

/** Makes `root/workspace` from a checkout, which it uses up, with an author's files over that. */
export function fillWorkspace(root: string, checkout: string | null, files: Source | null): void {
  if (checkout && !files) {
    renameSync(checkout, join(root, WORKSPACE))
    return
  }
  const source = shareSource(merge([emptyTree(), checkout ? readAsItIs(checkout) : [], files ? treeOf(files) : []]))
  stage({ root, source, stamps: Stamps.blank(source.entries), moves: {} })
}

/** Lists `root/workspace` once and for all, for when `root` has been moved to `place`. */
export function saveListing(root: string, place: string): void {
  const tree = merge([emptyTree(), readAsItIs(join(root, WORKSPACE))])
  const [from, to] = [toBytes(trace(root).real), toBytes(trace(place).real)]
  for (const entry of tree) if (entry.from) entry.from.file = to + entry.from.file.slice(from.length)
  writeFileSync(join(root, LISTING), serialize(tree))
}

/** Each call gives the same id, so that the copies of one serve the next. */
export function readListing(root: string): Source {
  const file = join(root, LISTING)
  const source = shareSource(deserialize(readFileSync(file)))
  return { ...source, tree: { ...source.tree, id: `${root} ${statSync(file).mtimeMs}` } }
}

function readAsItIs(folder: string): Tree<SourceEntry> {
  const options = { top: WORKSPACE, at: '/', keepLinks: true, fixScripts: false, makeWritable: false }
  return readFolder(folder, { ...options, place: (path) => path }).tree
}

/** The folder itself may lie in a hidden one, as a task's does, so only what is hidden apart from it counts. */
function withoutHidden({ source, folder }: AuthorsFiles, hidden: readonly string[]): Tree<SourceEntry> {
  if (folder === null) return treeOf(source)
  const closed = new Set(hidden.map((path) => trace(path).real).filter((path) => !isWithin(folder, path)))
  const isClosed = (file: string): boolean => ancestors(toText(file)).some((above) => closed.has(above))
  const isHidden = ({ path, from }: SourceEntry): boolean =>
    isWithin(path, WORKSPACE) && isClosed(from?.file ?? toBytes(folder) + path.slice(WORKSPACE.length))
  return treeOf(source).filter((entry) => !isHidden(entry))
}

/** A later tree wins. What lay in a folder that it replaces goes, and so does a hard link's tie to a file that is gone. */
function merge(trees: Tree<SourceEntry>[]): Tree<SourceEntry> {
  const winners = new Map(trees.flatMap((tree) => tree.map((entry) => [entry.path, entry] as const)))
  const placed = new Map<string, SourceEntry>()
  for (const entry of sortTree([...winners.values()])) {
    if (entry.path !== '' && placed.get(parentOf(entry.path))?.kind !== 'folder') continue
    const isTied = entry.sameAs === entry.path || placed.get(entry.sameAs ?? '')?.sha256 === entry.sha256
    placed.set(entry.path, entry.sameAs && !isTied ? { ...entry, sameAs: undefined } : entry)
  }
  return [...placed.values()]
}
