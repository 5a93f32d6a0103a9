import type { Evidence } from '../../contracts/context.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import type { SessionTree } from './session-tree.ts'

const MAX_HELD_CHARS = 16 * 1024 * 1024

/** The root's trajectory as Prime's output shows it. It is held until the root's session file appears, in case none does. */
export class UnsavedTrajectory {
  readonly #tree: SessionTree
  #entries: TrajectoryEntry[] = []
  #chars = 0

  constructor(tree: SessionTree) {
    this.#tree = tree
  }

  add(entry: TrajectoryEntry): void {
    if (this.#tree.root) {
      this.#entries = []
      return
    }
    this.#chars += JSON.stringify(entry).length
    if (this.#chars <= MAX_HELD_CHARS) this.#entries.push(entry)
  }

  write(evidence: Evidence): void {
    for (const entry of this.#entries) evidence.trace(entry)
    if (this.#chars > MAX_HELD_CHARS)
      evidence.cut('trajectory.jsonl', 'Prime saved no session, and only the first 16 MiB of its output are kept')
  }
}
