import { randomBytes } from 'node:crypto'
import { hostname } from 'node:os'
import { basename, dirname } from 'node:path'
import { type Job, WaitingError } from 'bullmq'
import { NOTHING_SPENT } from '../../evidence/ledger.ts'
import { messageOf } from '../../input/errors.ts'
import { Books } from './books.ts'
import type { Checkout, Found } from './checkout.ts'
import { ANSWER_MS, type Connection, pause, within } from './connection.ts'
import { HeldJob } from './held-job.ts'
import { NoticeReader } from './notices.ts'
import { QUEUE_FOLDER } from './open.ts'
import type { Stores } from './parcels.ts'
import type { Answer, Question } from './questions.ts'
import type { Roster } from './roster.ts'
import { folderStore, type Store, StoreFailure } from './store.ts'
import { type Claim, LEASE_MS, type Progress, type Ticket } from './ticket.ts'

/** How long a slot rests after it has put a job back, so that another worker gets the chance. */
const REST_MS = 250
/** How often a job may be taken before a worker without its image keeps it. */
const MAX_PASSES = 32
const MAX_REMEMBERED = 256

interface IntakeOptions {
  name: string
  connection: Connection
  roster: Roster
  stores: Stores | null
  checkout: Pick<Checkout, 'find'>
  signal: AbortSignal
  log(line: string): void
  onStoreFailure(failure: StoreFailure): void
  /** Called when a trial starts or ends. */
  onChange(): void
}

/** Decides on each job that BullMQ hands to a worker: run it, leave it to another, or refuse it. */
export class Intake {
  readonly #options: IntakeOptions
  /** By lease. */
  readonly #held = new Map<string, { job: HeldJob; done: Promise<unknown> }>()
  /** By scheduler. */
  readonly #notices = new Map<string, NoticeReader>()
  readonly #refused = new Set<string>()
  #busyAt = performance.now()

  constructor(options: IntakeOptions) {
    this.#options = options
  }

  get running(): number {
    return this.#held.size
  }

  get idleMs(): number {
    return this.running > 0 ? 0 : performance.now() - this.#busyAt
  }

  answer(lease: string, question: Question): Promise<Answer> | undefined {
    return this.#held.get(lease)?.job.answer(question)
  }

  async drain(): Promise<void> {
    await Promise.allSettled([...this.#held.values()].map(({ done }) => done))
  }

  /** A job that ends with no claim is offered again, if its scheduler is still there. */
  async take(job: Job<Ticket>, token: string): Promise<void> {
    const { name: worker, connection, roster, checkout, signal, log, onStoreFailure } = this.#options
    const { data: ticket, id: jobId = '' } = job
    await this.#leaveIfClaimed(job)
    const books = new Books(connection, ticket.runId, ticket.scheduler)
    const lease = `${jobId}-${randomBytes(4).toString('hex')}`
    const isHeld = async (): Promise<boolean> =>
      (await books.report({ ...ticket, lease }, NOTHING_SPENT, jobId, token))?.state === 'held'
    if (!(await isHeld())) return
    let found: Found
    let notices: NoticeReader
    try {
      notices = await this.#noticesOf(ticket)
      found = await checkout.find(ticket)
    } catch (error) {
      if (error instanceof StoreFailure) onStoreFailure(error)
      else await this.#refuse(job, messageOf(error))
      return this.#putBack(job, token)
    }
    const { imageKey } = found.trial.cell.environment
    if (imageKey && job.attemptsStarted < MAX_PASSES && (await roster.isBetterServed(imageKey)))
      return this.#putBack(job, token)

    const held = new HeldJob({ jobId, ticket, lease, token, books, notices, signal, onStoreFailure })
    // Planning takes a while, in which the job may have been cancelled.
    if (signal.aborted || !(await isHeld())) return
    const claiming = job.updateProgress({ worker, lease, token } satisfies Progress)
    if (
      !(await within(
        ANSWER_MS,
        claiming.then(() => true),
      ))
    )
      return
    const ending = await this.#hold(lease, held, found).catch((error: unknown) => {
      log(`${ticket.trialId}: ${messageOf(error)}`)
      return 'lost' as const
    })
    const { invalid_reason, reward } = (ending !== 'lost' && ending?.evaluation) || {}
    const outcome = ending === 'lost' ? 'given up' : (invalid_reason?.code ?? reward ?? 'not rebuilt')
    log(`${ticket.trialId}: ${held.lease.loss ? 'lost its lease' : outcome}`)
  }

  async #hold(lease: string, job: HeldJob, found: Found): ReturnType<HeldJob['run']> {
    const done = job.run(found)
    this.#held.set(lease, { job, done })
    this.#options.onChange()
    return done.finally(() => {
      this.#held.delete(lease)
      this.#busyAt = performance.now()
      this.#options.onChange()
    })
  }

  /** A job that is delivered a second time stays with its first worker, which gets its lock back. */
  async #leaveIfClaimed({ id, progress }: Job<Ticket>): Promise<void> {
    const { token } = progress as Partial<Claim>
    if (!token) return
    const { redis, bullKey } = this.#options.connection
    await redis.set(bullKey(`${id}:lock`), token, 'PX', LEASE_MS)
    throw new WaitingError()
  }

  async #refuse(job: Job<Ticket>, reason: string): Promise<void> {
    const { name: worker, log } = this.#options
    if (!this.#refused.has(job.id ?? '')) log(`refused ${job.data.trialId}: ${reason}`)
    forgetOldest(this.#refused.add(job.id ?? ''))
    await job.updateProgress({ worker, refusal: `${hostname()}: ${reason}` } satisfies Progress)
  }

  /** The job goes to the front of the queue, so it runs before any later one. */
  async #putBack(job: Job<Ticket>, token: string): Promise<never> {
    await job.moveToWait(token)
    await pause(REST_MS, this.#options.signal)
    throw new WaitingError()
  }

  async #noticesOf(ticket: Ticket): Promise<NoticeReader> {
    const { scheduler, sharedFolder } = ticket
    const notices = this.#notices.get(scheduler) ?? new NoticeReader(this.#storeOf(ticket), scheduler)
    forgetOldest(this.#notices.set(scheduler, notices))
    if (await notices.isShared()) return notices
    throw new Error(
      sharedFolder
        ? `it cannot see a run going in ${dirname(sharedFolder)}. Share that folder at the same path, or give both sides a --store.`
        : "its --store is not the scheduler's",
    )
  }

  #storeOf({ runId, sharedFolder }: Ticket): Store {
    const { stores } = this.#options
    if (!/^\w[\w.-]*$/.test(runId) || (sharedFolder && basename(sharedFolder) !== QUEUE_FOLDER))
      throw new Error("the job names a path outside its run's store")
    if (sharedFolder) return folderStore(sharedFolder)
    if (!stores) throw new Error('the run has a --store, and this worker has none')
    return stores.of(runId)
  }
}

function forgetOldest(known: Set<string> | Map<string, unknown>): void {
  const [oldest = ''] = known.keys()
  if (known.size > MAX_REMEMBERED) known.delete(oldest)
}
