import { setTimeout as sleep } from 'node:timers/promises'
import type { LiveStatus } from '../contracts/control.ts'
import type { Live } from '../report/page-data.ts'
import { askRun } from '../run/control.ts'
import { isLive } from '../run/lock.ts'

const PATIENCE_MS = 2000
const NOTHING_KNOWN: LiveStatus = { planned: 0, done: 0, spent_usd: 0, charges: [], stopping: false, running: [] }

/** Follows the process that holds a run. One that is suspended still holds it, and answers nothing. */
export class RunWatch {
  readonly #folder: string
  #last = NOTHING_KNOWN
  /** Only one question waits at a time, however many pages are open. */
  #question: { answer: Promise<LiveStatus | null>; overdue: Promise<undefined> } | null = null

  constructor(folder: string) {
    this.#folder = folder
  }

  /** Null if no process holds the run. */
  async status(): Promise<Live | null> {
    this.#question ??= { answer: this.#ask(), overdue: sleep(PATIENCE_MS, undefined, { ref: false }) }
    const status = await Promise.race([this.#question.answer, this.#question.overdue])
    if (status) return { ...status, silent: false }
    return status === undefined || (await isLive(this.#folder)) ? { ...this.#last, silent: true } : null
  }

  async #ask(): Promise<LiveStatus | null> {
    const reply = await askRun(this.#folder, { kind: 'status' }, { keepsAlive: false })
    this.#question = null
    this.#last = reply?.status ?? this.#last
    return reply?.status ?? null
  }
}
