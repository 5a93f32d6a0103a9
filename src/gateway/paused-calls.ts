import type { ServerResponse } from 'node:http'
import { awakeNow, BACKLOG_MS, wasPausedSince } from '../environments/clock/runner-time.ts'

/** An agent's own timeouts go on while the runner is paused, and no time can be given back to those. */
export class PausedCalls {
  /** True if the agent left its newest call unanswered over a long pause. */
  wasLastLeft = false
  readonly #stopped: AbortSignal
  #newest: ServerResponse | null = null

  /** Calls that end after `stopped` has aborted were ended by us. */
  constructor(stopped: AbortSignal) {
    this.#stopped = stopped
  }

  follow(response: ServerResponse): void {
    const since = awakeNow() - BACKLOG_MS
    this.#newest = response
    this.wasLastLeft = false
    response.once('close', () => {
      if (response !== this.#newest) return
      this.#newest = null
      this.wasLastLeft = !response.writableEnded && !this.#stopped.aborted && wasPausedSince(since)
    })
  }
}
