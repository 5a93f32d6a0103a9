import { randomBytes } from 'node:crypto'
import { mkdir } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { isHandWritten } from '../../config/hand-written.ts'
import type { Executor, Job, Link } from '../../contracts/executor.ts'
import type { Suite } from '../../contracts/plan.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { shelveVerification } from '../../evidence/attempts.ts'
import { armName } from '../../evidence/trial-id.ts'
import { removeTreeAsync } from '../../files/remove-tree.ts'
import { ConfigError } from '../../input/errors.ts'
import { blankRecord, invalid } from '../../trial/record.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { Ledger } from '../budget.ts'
import { Accounts } from './accounts.ts'
import { Books } from './books.ts'
import { type Connection, connect, pause, within } from './connection.ts'
import { Delivery, type Ending, type Route } from './delivery.ts'
import { Dispatcher } from './dispatcher.ts'
import { Heartbeat } from './heartbeat.ts'
import { takeLeftovers } from './leftovers.ts'
import { QUEUE_FOLDER, type QueueOptions } from './open.ts'
import { openStores, outageWarning, sendParcel } from './parcels.ts'
import { type Ask, openQuestions } from './questions.ts'
import { folderStore, type Store, StoreFailure } from './store.ts'
import { BEAT_MS, LEASE_MS, NAMES, type Notice, pricingDigestOf, type Ticket } from './ticket.ts'

/** A trial that takes down this many workers is invalid. */
const MAX_LOST = 3

interface Opened extends QueueOptions {
  scheduler: string
  startedAt: number
  connection: Connection
  ask: Ask
  parcels: Store
  /** The folder of the run's parcels, unless they are in a bucket. */
  parcelFolder: string | null
}

/** Sends attempts to `aec worker` processes. Redis holds the jobs, leases and budget, and a store carries the files. */
export class QueueExecutor implements Executor {
  readonly #opened: Opened
  readonly #books: Books
  #started!: { accounts: Accounts; dispatcher: Dispatcher; heartbeat: Heartbeat; route: Route }
  #serial = 0

  static async connect(url: string, options: QueueOptions): Promise<QueueExecutor> {
    const { store: address, root, folder, runId } = options
    const stores = address ? await openStores(address, root) : null
    const own = resolve(folder, QUEUE_FOLDER)
    const parcelFolder = stores ? stores.folder && join(stores.folder, runId) : own
    const parcels = stores?.of(runId) ?? folderStore(own)
    const connection = await connect(url)
    try {
      const [seconds, micros] = await connection.redis.time()
      const startedAt = Number(seconds) * 1000 + Math.floor(Number(micros) / 1000)
      // The ids of jobs and leases begin with it, and so sort by age.
      const scheduler = `s${startedAt.toString(36)}${randomBytes(3).toString('hex')}`
      if (parcelFolder) await mkdir(parcelFolder, { recursive: true })
      const ledger = new Ledger(folder)
      for (const [account, total] of await new Books(connection, runId, scheduler).accounts())
        ledger.chargeUpTo(account, total)
      await takeLeftovers(parcels, ledger, folder)
      await sendParcel(parcels, NAMES.notice, { scheduler, serial: 0, leases: {} } satisfies Notice)
      const ask = await openQuestions(connection, scheduler)
      return new QueueExecutor({ ...options, scheduler, startedAt, connection, ask, parcels, parcelFolder })
    } catch (error) {
      connection.close()
      throw error instanceof StoreFailure ? new ConfigError(error.message) : error
    }
  }

  private constructor(opened: Opened) {
    this.#opened = opened
    this.#books = new Books(opened.connection, opened.runId, opened.scheduler)
  }

  start(ledger: Ledger, onCapacity: (slots: number) => void): void {
    const { parcels: store, ask, warn = () => {} } = this.#opened
    const books = this.#books
    const accounts = new Accounts(ledger, books)
    const dispatcher = new Dispatcher({ ...this.#opened, accounts, warn })
    const heartbeat = new Heartbeat({ ...this.#opened, store, books, accounts, dispatcher, onCapacity })
    const route: Route = {
      store,
      ask,
      charge: (news) => accounts.chargeFromStore(news, news.total),
      onStoreFailure: outageWarning((line) => warn(`aec: ${line}`)),
    }
    this.#started = { accounts, dispatcher, heartbeat, route }
  }

  /** A worker finds a trial by its suite's file. One that a program or a hand-written test made up runs here. */
  serves({ file }: Suite): boolean {
    return file !== null && !isHandWritten(file)
  }

  async run(given: Job, link: Link): Promise<TrialRecord | null> {
    let job = given
    for (let lost = 0; lost < MAX_LOST; ) {
      const ending = await this.#deliver(job, link)
      if (ending.kind === 'done') return ending.record ?? (given.previous ? null : job.previous)
      if (ending.kind === 'failed') return failedRecord(job, ending.reason)
      if (ending.kind === 'lost') lost++
      else await pause(BEAT_MS / 4, link.signal)
      // An agent that had finished when its worker was lost is not paid for again.
      if (ending.kind === 'lost' && ending.unscored)
        job = { ...job, previous: ending.unscored, attempt: shelveVerification(job.folder, ending.unscored) }
      if (link.signal.aborted) return failedRecord(job, new InvalidTrial('cancelled', 'the run was cancelled'))
    }
    return failedRecord(job, new InvalidTrial('host_error', `${MAX_LOST} workers were lost while they ran it`))
  }

  /** Either server may be down by now. What it still holds is then left to a resume. */
  async close(): Promise<void> {
    const { connection, parcels, parcelFolder } = this.#opened
    const { accounts, dispatcher, heartbeat } = this.#started
    await within(LEASE_MS, heartbeat.stop())
    const closeBooks = async (): Promise<void> => {
      for (const [account, total] of await this.#books.accounts()) accounts.chargeFromBooks(account, total)
      await this.#books.close()
    }
    await within(LEASE_MS, Promise.allSettled([closeBooks(), takeLeftovers(parcels, accounts.ledger, null)]))
    await dispatcher.close()
    connection.close()
    if (parcelFolder) await removeTreeAsync(parcelFolder)
  }

  async #deliver(job: Job, link: Link): Promise<Ending> {
    const { dispatcher, route } = this.#started
    const id = `${this.#opened.scheduler}-${String(this.#serial++).padStart(9, '0')}`
    const delivery = new Delivery(id, this.#ticketOf(job, link), job, link, route)
    link.attach?.(delivery.handle)
    try {
      await delivery.sendInput()
      const reason = await dispatcher.dispatch(delivery)
      const ending = await delivery.collect()
      return reason ? { kind: 'failed', reason } : ending
    } catch (error) {
      // The store is waited for until the trial is cancelled.
      if (error instanceof StoreFailure) return { kind: 'unclaimed' }
      throw error
    }
  }

  #ticketOf({ trial, attempt, folder, replay }: Job, { budget }: Link): Omit<Ticket, 'hasInput'> {
    const { runId, scheduler, root, store, parcelFolder, folder: run } = this.#opened
    const { suite, cell } = trial
    const { left = Infinity } = budget
    const spent = this.#started.accounts.ledger.charges.get(suite.name)?.usd ?? 0
    return {
      runId,
      scheduler,
      sharedFolder: store ? null : parcelFolder,
      file: relative(root, suite.file as string),
      suite: suite.name,
      arm: armName({ agent: cell.agent.name, treatment: cell.treatment.name }),
      trialId: trial.id,
      digest: cell.digest,
      verifierDigest: cell.verifierDigest,
      pricingDigest: pricingDigestOf(suite),
      budgetUsd: left === Infinity ? null : spent + left,
      attempt,
      folder: relative(run, folder),
      pass: replay?.pass,
    }
  }
}

/** An output that is waiting to be verified again keeps its place in the record. */
function failedRecord(job: Job, reason: InvalidTrial): TrialRecord {
  const { previous, attempt } = job
  const blank = blankRecord(job, invalid(reason))
  const { evaluation, task } = blank
  return previous
    ? { ...previous, attempt, task, evaluation, isolation: { ...previous.isolation, benchmark_valid: false } }
    : blank
}
