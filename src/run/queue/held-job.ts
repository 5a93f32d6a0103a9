import { join } from 'node:path'
import type { AttemptHandle } from '../../contracts/control.ts'
import type { Link } from '../../contracts/executor.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { removeSoon, scratchRoot } from '../../environments/index.ts'
import type { Account } from '../budget.ts'
import type { Books } from './books.ts'
import type { Found } from './checkout.ts'
import { pause, within } from './connection.ts'
import { Lease } from './lease.ts'
import type { NoticeReader } from './notices.ts'
import { Outbox } from './outbox.ts'
import { persist, receiveParcel } from './parcels.ts'
import type { Answer, Question } from './questions.ts'
import { StoreFailure } from './store.ts'
import { BASELINE_TAPE, type Claim, type Input, LEASE_MS, NAMES, type Ticket } from './ticket.ts'

/** The longest that a trial waits for its news to be stored. */
const NEWS_MS = 1000
/** A call is on the tape a moment after it is charged. */
const TAPE_LAG_MS = 20
/** For replies that are on their way when the lease is lost, so that they are charged at their true price. */
const GRACE_MS = 1000
/** After this long without the store, the job is left to a worker that may reach it. */
const STORE_PATIENCE_MS = 10 * 60_000

let serial = 0

export interface Holding extends Claim {
  jobId: string
  ticket: Ticket
  books: Books
  notices: NoticeReader
  /** Aborts when the worker is stopped. */
  signal: AbortSignal
  onStoreFailure(failure: StoreFailure): void
}

/** One job on its worker: the attempt runs in a folder of the worker's own, and that goes to the store. */
export class HeldJob {
  readonly lease: Lease
  readonly #holding: Holding
  readonly #account: Account
  readonly #folder = join(scratchRoot(), `trial${serial++}`)
  readonly #stopper = new AbortController()
  /** Aborts once nothing more may be handed in. */
  readonly #over = new AbortController()
  #outbox: Outbox | undefined
  #attempt: AttemptHandle | undefined
  #isCancelled = false

  constructor(holding: Holding) {
    const { ticket, lease } = holding
    this.#holding = holding
    this.#account = { suite: ticket.suite, arm: ticket.arm, lease }
    const { budgetUsd } = ticket
    this.lease = new Lease({ ...holding, account: this.#account, budgetUsd, onCancel: () => this.#cancel() })
  }

  async answer(question: Question): Promise<Answer> {
    if (question.kind === 'stop') {
      this.#cancel()
      return {}
    }
    if (question.kind === 'intervene') return { isTaken: await this.#attempt?.intervene(question.intervention) }
    await this.#sendNews('live')
    return { state: await this.#attempt?.state(), parcels: this.#outbox?.count }
  }

  /** Gives what it has handed in, or `lost` if the job has to go to another worker. */
  async run(found: Found): Promise<TrialRecord | null | 'lost'> {
    const { signal } = this.#holding
    const stop = (): void => {
      this.#stopper.abort()
      this.#over.abort()
    }
    if (signal.aborted) stop()
    signal.addEventListener('abort', stop)
    void this.lease.keep(this.#over.signal).then(async () => {
      if (!this.lease.loss) return
      found.forgetControls()
      this.#outbox?.close()
      await pause(GRACE_MS, this.#over.signal)
      stop()
    })
    try {
      return await this.#attemptAndHandIn(found)
    } catch (error) {
      if (error instanceof StoreFailure) return 'lost'
      throw error
    } finally {
      this.#over.abort()
      signal.removeEventListener('abort', stop)
      await this.#settle()
      this.#outbox?.close()
      removeSoon(this.#folder)
    }
  }

  async #attemptAndHandIn({ trial, executor }: Found): Promise<TrialRecord | null | 'lost'> {
    const { jobId, ticket, notices } = this.#holding
    const { runId, attempt, pass, hasInput } = ticket
    const folder = this.#folder
    const input = hasInput
      ? await this.#persist(() => receiveParcel<Input>(notices.store, NAMES.input(jobId), folder))
      : { head: { previous: null }, sizes: new Map() }
    if (!input) return 'lost'
    const head = () => ({ ...this.#account, folder: ticket.folder, total: this.lease.total })
    const outbox = new Outbox(notices.store, folder, input.sizes, head)
    this.#outbox = outbox
    const replay = pass && { pass, tape: join(folder, BASELINE_TAPE) }
    const job = { runId, trial, attempt, folder, replay, previous: input.head.previous }
    const record = await executor.run(job, this.#link(outbox))
    // An agent whose calls were held back may have given up, and that is no result.
    if (this.lease.loss) return 'lost'
    if (this.#stopper.signal.aborted && !this.#isCancelled && !record?.evaluation.valid) {
      await this.#sendNews('calls')
      return 'lost'
    }
    await this.#persist(() => outbox.sendResult(record))
    outbox.removeNews().catch(() => {})
    return record
  }

  #link(outbox: Outbox): Link {
    const { lease } = this
    return {
      signal: this.#stopper.signal,
      budget: {
        get exhausted() {
          return lease.isBudgetSpent
        },
        spend(costUsd, onEvaluation) {
          lease.spend(costUsd, onEvaluation)
          setTimeout(() => outbox.sendNews('calls'), TAPE_LAG_MS)
        },
        // The calls so far are stored first, so that nobody has to pay for them again.
        grant: (signal) => this.#sendNews('calls').then(() => lease.grant(signal)),
      },
      attach: (attempt) => {
        this.#attempt = attempt
      },
      keepWork: () => within(LEASE_MS, outbox.sendNews('work')),
    }
  }

  async #sendNews(scope: 'calls' | 'live'): Promise<void> {
    if (this.#outbox && !this.lease.loss) await within(NEWS_MS, this.#outbox.sendNews(scope))
  }

  /** Spend that Redis cannot take now goes both ways: to the store, and to Redis once that is back. */
  async #settle(): Promise<void> {
    if (await this.lease.settle()) return
    void this.lease.settleLater(this.#holding.signal)
    if (this.lease.loss && this.#outbox) await within(NEWS_MS, this.#outbox.sendBill()).catch(() => {})
  }

  #persist<Result>(work: () => Promise<Result>): Promise<Result> {
    const began = performance.now()
    return persist(work, this.#over.signal, (failure) => {
      if (performance.now() - began > STORE_PATIENCE_MS) throw failure
      this.#holding.onStoreFailure(failure)
    })
  }

  #cancel(): void {
    this.#isCancelled = true
    this.#stopper.abort()
  }
}
