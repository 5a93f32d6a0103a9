import { Queue, QueueEvents, Worker } from 'bullmq'
import { printable } from '../../text/format.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { Accounts } from './accounts.ts'
import { accountOf, totalOf } from './books.ts'
import { ANSWER_MS, type Connection, within } from './connection.ts'
import type { Delivery } from './delivery.ts'
import type { Member } from './roster.ts'
import { BEAT_MS, LEASE_MS, type Progress, type Ticket } from './ticket.ts'

/** Far more than come in the time of a lease. A scheduler that is away for longer looks at every job again. */
const MAX_EVENTS = 100_000

interface Pending {
  delivery: Delivery
  end(reason: InvalidTrial | null): void
  cancelledAt?: number
}

interface DispatcherOptions {
  connection: Connection
  /** Its jobs' ids start with this. */
  scheduler: string
  /** By Redis's clock. */
  startedAt: number
  runId: string
  accounts: Accounts
  warn(line: string): void
}

/** A scheduler's jobs on BullMQ, from their offer until they are over. */
export class Dispatcher {
  readonly #options: DispatcherOptions
  readonly #queue: Queue<Ticket>
  readonly #events: QueueEvents
  /** It takes no job, and only runs BullMQ's check for stalled ones. */
  readonly #checker: Worker
  readonly #pending = new Map<string, Pending>()
  readonly #warnedOf = new Set<string>()

  constructor(options: DispatcherOptions) {
    this.#options = options
    const { name, patient: connection } = options.connection
    this.#queue = new Queue(name, { connection, streams: { events: { maxLen: MAX_EVENTS } } })
    this.#events = new QueueEvents(name, { connection, lastEventId: `${options.startedAt - 1}-0` })
    // BullMQ would hand a stalled job on as it is. We make a new one, which goes on from the calls that were paid for.
    this.#checker = new Worker(name, null, { connection, autorun: false, maxStalledCount: 0, stalledInterval: BEAT_MS })
    // Outages are waited out.
    for (const part of [this.#queue, this.#events, this.#checker] as NodeJS.EventEmitter[]) part.on('error', () => {})
    this.#events.on('progress', ({ jobId, data }) => this.#hear(jobId, data as Progress))
    this.#events.on('stalled', ({ jobId }) => this.withdraw(jobId))
    this.#events.on('failed', ({ jobId }) => this.#end(jobId))
    this.#events.on('completed', ({ jobId }) => {
      const lease = this.#pending.get(jobId)?.delivery.holder?.lease
      if (lease) options.accounts.close(lease)
      this.#end(jobId)
    })
    ;(this.#events as NodeJS.EventEmitter).on('spent', ({ account: field, total, run }) => {
      if (run === options.runId) options.accounts.chargeFromBooks(accountOf(field), totalOf(total))
    })
  }

  get deliveries(): Delivery[] {
    return [...this.#pending.values()].map(({ delivery }) => delivery)
  }

  /** Resolves when the job is over. Gives the reason if no worker will run it. */
  async dispatch(delivery: Delivery): Promise<InvalidTrial | null> {
    const { signal } = delivery.link
    if (signal.aborted) return null
    const cancel = (): void => this.#cancel(delivery.id)
    signal.addEventListener('abort', cancel)
    return new Promise<InvalidTrial | null>((end) => {
      this.#pending.set(delivery.id, { delivery, end })
      this.#offer(delivery)
    }).finally(() => signal.removeEventListener('abort', cancel))
  }

  /** For after an outage. A job that Redis still has is not added twice. */
  offerAgain(): void {
    this.#queue
      .getBackend()
      .setQueueMeta({ 'opts.maxLenEvents': MAX_EVENTS })
      .catch(() => {})
    for (const delivery of this.deliveries) if (!delivery.holder) this.#offer(delivery)
  }

  async checkStalled(): Promise<void> {
    await within(ANSWER_MS, this.#checker.getBackend().moveStalledJobsToWait())
  }

  /** A worker may have missed the first word. */
  repeatCancels(): void {
    for (const [id, { cancelledAt }] of this.#pending) if (cancelledAt !== undefined) this.#cancel(id)
  }

  failRefused(workers: Member[]): void {
    for (const { id, holder, refusals } of this.deliveries) {
      if (holder || workers.length === 0 || !workers.every(({ name }) => refusals.has(name))) continue
      const reasons = [...new Set(refusals.values())].join('; ')
      this.withdraw(id, new InvalidTrial('staging_failed', `every worker refused the trial: ${reasons}`))
    }
  }

  /** Ends a job, and takes the lease from any worker that has it. */
  withdraw(id: string, reason: InvalidTrial | null = null): void {
    if (!this.#pending.has(id)) return
    this.#revoke(id)
    this.#end(id, reason)
  }

  async close(): Promise<void> {
    await within(ANSWER_MS, Promise.allSettled([this.#events.close(), this.#checker.close(true), this.#queue.close()]))
  }

  #offer({ id, ticket }: Delivery): void {
    if (this.#options.connection.patient.status !== 'ready') return
    this.#queue.add('trial', ticket, { jobId: id }).catch(() => {})
  }

  #hear(id: string, progress: Progress): void {
    const delivery = this.#pending.get(id)?.delivery
    if (!id.startsWith(this.#options.scheduler)) return
    if ('refusal' in progress) {
      if (delivery && !this.#warnedOf.has(progress.worker))
        this.#options.warn(printable(`aec: a worker refused ${delivery.ticket.trialId}: ${progress.refusal}`))
      if (delivery) this.#warnedOf.add(progress.worker)
      delivery?.refusals.set(progress.worker, progress.refusal)
    } else if (!delivery) this.#revoke(id)
    else if (!delivery.holder) delivery.holder = progress
    // The second worker has the first one's lock, so neither may go on.
    else if (delivery.holder.lease !== progress.lease) this.withdraw(id)
  }

  #cancel(id: string): void {
    const pending = this.#pending.get(id)
    if (!pending) return
    pending.cancelledAt ??= performance.now()
    const { delivery, cancelledAt } = pending
    if (!delivery.holder || performance.now() - cancelledAt > LEASE_MS) this.withdraw(id)
    else void delivery.ask({ kind: 'stop' })
  }

  #revoke(id: string): void {
    const { patient, bullKey } = this.#options.connection
    Promise.all([patient.del(bullKey(`${id}:lock`)), this.#queue.remove(id)]).catch(() => {})
  }

  #end(id: string, reason: InvalidTrial | null = null): void {
    this.#pending.get(id)?.end(reason)
    this.#pending.delete(id)
  }
}
