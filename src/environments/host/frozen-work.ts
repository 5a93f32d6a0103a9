import { hash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { type Saved, writeSaved } from '../../evidence/work/contents.ts'
import { toBytes } from '../../files/byte-paths.ts'
import { isBinary } from '../../files/line-ends.ts'
import { type Moves, relocateBytes } from '../../files/relocate.ts'
import { type Changes, findChanges, withChanges } from '../../files/tree/changes.ts'
import type { Tree } from '../../files/tree/entry.ts'
import { layOut } from '../../files/tree/lay-out.ts'
import { SMALL_FILE_BYTES, type SourceEntry, stagedBytes, treeOf, writeSource } from '../../files/tree/source.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import { UpperLayer } from '../../files/tree/upper-layer.ts'
import type { LaidOut } from './copies.ts'

export const WORK_FILE = 'work.json'
export const WORK_SCHEMA = 'aec.work/1'

/** An agent's work as a difference from the staged files. Its paths are byte paths. */
export interface FrozenWork extends Changes {
  /** By SHA-256, for all contents that the staged files do not have. */
  contents: Record<string, Saved>
  /** Folders that were the agent's own, and are part of the work because a link leads into them. */
  adopted: { at: string; folder: string }[]
}

/** `work.json`, from which a later attempt rebuilds the work. */
export interface StoredWork extends FrozenWork {
  schema: typeof WORK_SCHEMA
  final_text: string | null
  /** Where the work lay, if its files may name that place. */
  root: string | null
}

/** Frozen work as it stands on the disk. */
export interface LaidWork extends FrozenWork {
  stamps: Float64Array
  /** The folder that the paths of its contents start from. */
  folder: string
  /** From where the work was done to where it lies now. */
  moves: Moves
}

/** Makes a copy hold exactly the frozen work. */
export function layOutWork(copy: LaidOut, work: LaidWork): void {
  const root = toBytes(copy.root)
  const staged = treeOf(copy.source)
  const { tree, stamps } = withChanges({ tree: staged, stamps: copy.stamps }, work)
  layOut({
    root,
    tree,
    stamps: new Stamps(root, stamps),
    write({ path, sha256 = '', size = 0 }, file) {
      const saved = work.contents[sha256]
      if (!saved) {
        const source = stagedWith(staged, sha256)
        if (!source) throw new Error(`the contents of ${path} were not saved`)
        return writeSource({ ...source, path }, file, copy.moves)
      }
      writeSaved(saved, sha256, work.folder, file)
      if (Object.keys(work.moves).length === 0 || size > SMALL_FILE_BYTES) return
      const bytes = readFileSync(file)
      if (!isBinary(bytes)) writeFileSync(file, relocateBytes(bytes, work.moves))
    },
  })
}

/** What programs have changed in a copy. `closeAgain` must follow. */
export function changesIn({ root: folder, source, stamps, upper }: LaidOut): Changes {
  const root = toBytes(folder)
  return findChanges(root, treeOf(source), new Stamps(root, stamps), upper ? new UpperLayer(toBytes(upper)) : undefined)
}

const byContents = new WeakMap<Tree, Map<string | undefined, SourceEntry>>()

/** A staged file with these contents. */
export function stagedWith(tree: Tree<SourceEntry>, sha256: string): SourceEntry | undefined {
  const known = byContents.get(tree) ?? new Map(tree.map((entry) => [entry.sha256, entry]))
  byContents.set(tree, known)
  return known.get(sha256)
}

/** The SHA-256 of a staged file once its paths have been replaced. */
export function hashAsStaged(entry: SourceEntry, moves: Moves): string {
  return hash('sha256', stagedBytes(entry, moves))
}
