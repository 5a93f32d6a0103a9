import type { Moves } from '../../files/relocate.ts'
import type { Tree } from '../../files/tree/entry.ts'
import type { SourceEntry } from '../../files/tree/source.ts'

/** The folders at the top of a work's tree. */
export const WORKSPACE = 'workspace'
export const ARTIFACTS = 'artifacts'
/** Those that start empty, with their modes. */
export const SIDE_FOLDERS: Record<string, number> = { [ARTIFACTS]: 0o755, tmp: 0o1777, 'var-tmp': 0o1777 }

/** What an agent did to the files of its environment. Paths are byte paths below `root`. */
export interface ChangedWork {
  root: string
  /** What is new, or differs in any way from what was staged. Every file of it can be read. */
  changed: Tree
  removed: string[]
  staged(path: string): SourceEntry | undefined
  /** The paths that were replaced in staged files. */
  moves: Moves
  /** Where each link ends, by its path, if that is in the work. */
  linkEnds: Map<string, string>
}
