import { setMaxListeners } from 'node:events'
import type { AttemptHandle, Intervention, RunningTrial } from '../contracts/control.ts'
import type { Budget, Link } from '../contracts/executor.ts'
import type { TrialRecord } from '../contracts/record.ts'

/** One trial between its start and its last record, so that a person can watch it, message it or cancel it. */
export class ActiveTrial {
  readonly link: Link
  readonly #id: string
  readonly #stopper = new AbortController()
  readonly #started = performance.now()
  #attempt: AttemptHandle | null = null
  #intervened = false

  constructor(id: string, budget: Budget) {
    this.#id = id
    setMaxListeners(0, this.#stopper.signal)
    this.link = {
      signal: this.#stopper.signal,
      budget,
      attach: (attempt) => {
        this.#attempt = attempt
      },
    }
  }

  abort(): void {
    this.#stopper.abort()
  }

  async describe(): Promise<RunningTrial> {
    const seconds = (performance.now() - this.#started) / 1000
    return { id: this.#id, seconds, intervened: this.#intervened, state: (await this.#attempt?.state()) ?? null }
  }

  /** Gives the reason if it cannot be done. */
  async intervene(intervention: Intervention): Promise<string | null> {
    if (this.link.signal.aborted) return 'the trial is ending already'
    const taken = await this.#attempt?.intervene(intervention)
    if (intervention.kind === 'message' && !taken) return 'the trial has no ACP session open that could take a message'
    this.#intervened = true
    if (intervention.kind === 'cancel') this.abort()
    return null
  }

  /** The record as it should stand, if no attempt saw the intervention: a cancellation can fall between two. */
  amend(record: TrialRecord): TrialRecord | null {
    if (!this.#intervened || record.isolation.intervened) return null
    return { ...record, isolation: { ...record.isolation, intervened: true, benchmark_valid: false } }
  }
}
