import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import pLimit from 'p-limit'
import type { AttemptHandle } from '../../contracts/control.ts'
import type { Job, Link } from '../../contracts/executor.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { readUnscored } from '../../evidence/attempts.ts'
import { LIVE_FILES } from '../../evidence/trial-evidence.ts'
import { TAPES } from '../../gateway/replay/tape-files.ts'
import type { InvalidTrial } from '../../validity/invalid-trial.ts'
import { persist, receiveParcel, sendParcel } from './parcels.ts'
import type { Answer, Ask, Question } from './questions.ts'
import type { Store, StoreFailure } from './store.ts'
import { BASELINE_TAPE, type Claim, type Input, NAMES, type News, type Ticket } from './ticket.ts'

/** What an attempt reads of the earlier ones: how each ended, and its calls. */
const EARLIER = `${TAPES}(/.*)?|attempts(/\\d+(/attempt\\.json|/${TAPES}(/.*)?)?)?`
const FOR_AGENT = new RegExp(`^(${EARLIER})$`)
const FOR_SCORERS = new RegExp(`^(${EARLIER})$|^(?!attempts/|record\\.json$)`)

/** How a delivery ended. `unscored` is the record of an agent that had finished when its worker was lost. */
export type Ending =
  | { kind: 'done'; record: TrialRecord | null }
  | { kind: 'lost'; unscored?: TrialRecord }
  | { kind: 'unclaimed' }
  | { kind: 'failed'; reason: InvalidTrial }

/** What the deliveries of a run share. */
export interface Route {
  store: Store
  ask: Ask
  charge(news: News): void
  onStoreFailure(failure: StoreFailure): void
}

/** The scheduler's side of one job on the queue: what goes to its worker, and what comes back. */
export class Delivery {
  readonly id: string
  readonly ticket: Ticket
  readonly link: Link
  /** Why each worker that will not run the job refused it, by its name. */
  readonly refusals = new Map<string, string>()
  holder: (Claim & { worker: string }) | null = null
  readonly #job: Job
  readonly #route: Route
  readonly #inTurn = pLimit(1)
  /** How many parcels of news are in the trial's folder. */
  #received = 0
  #isCollected = false

  constructor(id: string, ticket: Omit<Ticket, 'hasInput'>, job: Job, link: Link, route: Route) {
    this.id = id
    this.ticket = { ...ticket, hasInput: Boolean(job.previous || job.replay) || existsSync(job.folder) }
    this.link = link
    this.#job = job
    this.#route = route
  }

  get handle(): AttemptHandle {
    return {
      state: async () => {
        const { state = null, parcels = 0 } = await this.ask({ kind: 'state' })
        // The viewer reads the trajectory from the trial's folder.
        if (parcels > this.#received && this.#inTurn.pendingCount === 0)
          this.#inTurn(() => this.#receiveNews(this.#isCollected ? 0 : parcels)).catch(() => {})
        return state
      },
      intervene: async (intervention) => (await this.ask({ kind: 'intervene', intervention })).isTaken ?? false,
    }
  }

  async ask(question: Question): Promise<Answer> {
    const { holder } = this
    return holder ? this.#route.ask(holder.worker, holder.lease, question) : {}
  }

  async sendInput(): Promise<void> {
    if (!this.ticket.hasInput) return
    const { folder, previous, replay } = this.#job
    const more = replay && { [BASELINE_TAPE]: replay.tape }
    const contents = { folder, only: previous ? FOR_SCORERS : FOR_AGENT, more }
    const head: Input = { previous }
    await this.#persist(() => sendParcel(this.#route.store, NAMES.input(this.id), head, contents))
  }

  /** For a job that is over, however it ended. Whatever its worker sends after this reaches no trial's folder. */
  async collect(): Promise<Ending> {
    this.#isCollected = true
    if (this.ticket.hasInput) this.#remove(NAMES.input(this.id))
    const { holder } = this
    return holder ? this.#inTurn(() => this.#persist(() => this.#receive(holder.lease))) : { kind: 'unclaimed' }
  }

  async #receive(lease: string): Promise<Ending> {
    const { folder, previous } = this.#job
    const result = await receiveParcel<News>(this.#route.store, NAMES.result(lease), folder)
    if (result) {
      this.#route.charge(result.head)
      this.#remove(NAMES.result(lease))
      return { kind: 'done', record: result.head.record ?? null }
    }
    await this.#receiveNews(Infinity)
    for (let number = 1; number <= this.#received; number++) this.#remove(NAMES.news(lease, number))
    if (previous) return { kind: 'lost' }
    const unscored = readUnscored(folder)
    if (!unscored) await Promise.all(LIVE_FILES.map((path) => rm(join(folder, path), { force: true })))
    return { kind: 'lost', unscored }
  }

  /** Each builds on the last, so it stops at one that is missing. */
  async #receiveNews(last: number): Promise<void> {
    const { store, charge } = this.#route
    while (this.holder && this.#received < last) {
      const news = await receiveParcel<News>(store, NAMES.news(this.holder.lease, this.#received + 1), this.#job.folder)
      if (!news) return
      charge(news.head)
      this.#received++
    }
  }

  /** What cannot be removed now is removed when the run ends. */
  #remove(name: string): void {
    this.#route.store.remove(name).catch(() => {})
  }

  #persist<Result>(work: () => Promise<Result>): Promise<Result> {
    return persist(work, this.link.signal, this.#route.onStoreFailure)
  }
}
