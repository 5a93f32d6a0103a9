import { readFileSync } from 'node:fs'
import { below, onDisk, parentOf, toText } from '../../files/byte-paths.ts'
import { isBinary } from '../../files/line-ends.ts'
import { relocateBytes } from '../../files/relocate.ts'
import type { TreeEntry } from '../../files/tree/entry.ts'
import { type SourceEntry, stagedBytes } from '../../files/tree/source.ts'
import type { KeptFiles } from '../kept-files.ts'
import { inFairOrder } from './fair-order.ts'
import { type Blob, fitsInPatch, patchOf } from './git-patch.ts'
import { type ChangedWork, WORKSPACE } from './work.ts'

const DIFF_FILE = 'changes.diff'
const MIB = 1024 * 1024
/** Of the files on both sides, together. */
const MAX_COMPARED_BYTES = 32 * MIB

interface Pair {
  path: string
  before?: SourceEntry
  after?: TreeEntry
}

/** Writes what the agent did to the workspace's files and links, as a patch against the workspace that was staged. */
export function keepDiff(work: ChangedWork, kept: KeptFiles): void {
  const { redactor } = kept
  const unmoves = Object.fromEntries(Object.entries(work.moves).map(([from, to]) => [to, from]))
  const present = (entry: TreeEntry): Buffer => {
    const bytes = readFileSync(onDisk(below(work.root, entry.path)))
    return isBinary(bytes) ? bytes : relocateBytes(bytes, unmoves)
  }
  const diff = kept.open('log', DIFF_FILE)
  let room = MAX_COMPARED_BYTES
  let leftOut = 0
  for (const { path, before, after } of pairsOf(work)) {
    const size = (before?.size ?? 0) + (after?.size ?? 0) + path.length
    const name = path.slice(WORKSPACE.length + 1)
    if (size > room || redactor.finds(toText(name))) {
      leftOut++
      continue
    }
    room -= size
    const now = after ? blobOf(after, present) : null
    if (now) [now.bytes] = redactor.split(now.bytes, true)
    diff.write(
      Buffer.from(patchOf(name, before ? blobOf(before, (entry) => stagedBytes(entry, {})) : null, now), 'latin1'),
    )
  }
  kept.finish(DIFF_FILE)
  if (leftOut > 0)
    kept.cut(DIFF_FILE, `${leftOut} files are left out: past ${MAX_COMPARED_BYTES / MIB} MiB, or named after a secret`)
}

function pairsOf({ changed, removed, staged }: ChangedWork): Pair[] {
  const isBlob = (entry?: TreeEntry): boolean =>
    (entry?.kind === 'file' || entry?.kind === 'link') &&
    entry.path.startsWith(`${WORKSPACE}/`) &&
    fitsInPatch(entry.path, entry.kind === 'link')
  const now = new Map(changed.map((entry) => [entry.path, entry]))
  const pairs = [...now.keys(), ...removed].flatMap((path): Pair[] => {
    const [before, after] = [staged(path), now.get(path)].map((entry) => (isBlob(entry) ? entry : undefined))
    const isSame = before?.sha256 === after?.sha256 && before?.target === after?.target && before?.mode === after?.mode
    return isSame ? [] : [{ path, before, after }]
  })
  // A removal that makes room for something else must not be cut while that is kept.
  const makesRoom = ({ path, after }: Pair): boolean => {
    if (after) return false
    for (let above = parentOf(path); above; above = parentOf(above)) if (isBlob(now.get(above))) return true
    return now.has(path)
  }
  return [...pairs.filter(makesRoom), ...inFairOrder(pairs.filter((pair) => !makesRoom(pair)))]
}

function blobOf<Entry extends TreeEntry>(entry: Entry, read: (entry: Entry) => Buffer): Blob {
  if (entry.kind === 'link') return { mode: '120000', bytes: Buffer.from(entry.target ?? '', 'latin1') }
  return { mode: entry.mode & 0o100 ? '100755' : '100644', bytes: read(entry) }
}
