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
  #question: Promise<LiveStatus | null | 'overdue'> | null = null

  constructor(folder: string) {
    this.#folder = folder
  }

  /** Null if no process holds the run. */
  async status(): Promise<Live | null> {
    this.#question ??= this.#ask()
    const status = await this.#question
    if (status && status !== 'overdue') return { ...status, silent: false }
    return status === 'overdue' || (await isLive(this.#folder)) ? { ...this.#last, silent: true } : null
  }

  /** A question that is overdue stays open, and stands for later ones until it is answered. */
  #ask(): Promise<LiveStatus | null | 'overdue'> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, PATIENCE_MS, 'overdue')
      askRun(this.#folder, { kind: 'status' }, { keepsAlive: false }).then((reply) => {
        clearTimeout(timer)
        this.#question = null
        this.#last = reply?.status ?? this.#last
        resolve(reply?.status ?? null)
      })
    })
  }
}
