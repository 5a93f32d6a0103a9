import { awakeNow } from '../clock/runner-time.ts'

/** A launcher that answers within this time is keeping up. */
const PROMPT_MS = 20

/** Times how long launchers take to answer. A sandbox's start, its connections and all output pass through one. */
export class Lag<Launcher> {
  readonly #awaited = new Set<Launcher>()
  #askedAt = 0
  #endedMs = 0

  /** The time for which answers have been late, in all. It only grows. */
  get totalMs(): number {
    return this.#endedMs + (this.#awaited.size > 0 ? Math.max(0, awakeNow() - this.#askedAt - PROMPT_MS) : 0)
  }

  /** Asks each launcher for an answer, unless one still owes the last. */
  ask(launchers: Launcher[], ping: (launcher: Launcher) => void): void {
    if (this.#awaited.size > 0) return
    this.#askedAt = awakeNow()
    for (const launcher of launchers) {
      this.#awaited.add(launcher)
      ping(launcher)
    }
  }

  /** The launcher has answered, or has ended. */
  settle(launcher: Launcher): void {
    const { totalMs } = this
    this.#awaited.delete(launcher)
    if (this.#awaited.size === 0) this.#endedMs = totalMs
  }
}
