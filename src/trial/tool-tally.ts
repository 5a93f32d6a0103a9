import type { TrajectoryEntry } from '../contracts/trajectory.ts'

/** Some agents give a call's title in place of a name, and a title can be a whole command. */
const MAX_NAMES = 200
const MAX_NAME_LENGTH = 200
const OTHERS = '(others)'

/** How often each tool was called, by the trajectory. */
export class ToolTally {
  readonly #counts = new Map<string, number>()

  observe(entry: TrajectoryEntry): void {
    if (entry.role !== 'tool_call') return
    const given = String(entry.tool_name)
    const hasRoom = this.#counts.has(given) || this.#counts.size < MAX_NAMES
    // A name is never cut, since a secret that is cut in two could no longer be redacted.
    const name = hasRoom && given.length <= MAX_NAME_LENGTH ? given : OTHERS
    this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1)
  }

  /** Undefined if none was. */
  get counts(): Record<string, number> | undefined {
    return this.#counts.size > 0 ? Object.fromEntries(this.#counts) : undefined
  }
}
