import { randomUUID } from 'node:crypto'
import { mkdirSync, rmSync } from 'node:fs'
import { join, relative } from 'node:path'
import type { Redis } from 'ioredis'
import { isHandWritten } from '../../config/hand-written.ts'
import type { Executor, Job, Link } from '../../contracts/executor.ts'
import type { Suite } from '../../contracts/plan.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { shelveVerification } from '../../evidence/attempts.ts'
import { printable } from '../../text/format.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { Queue, QueueEvents } from './bullmq.ts'
import { connectRedis, pricingDigestOf, queueName, type Refusal, type Ticket } from './connection.ts'
import { Delivery } from './delivery.ts'
import { BEAT_MS, type Ending, Mailbox, QUEUE_FOLDER } from './mailbox.ts'

/** A trial that takes down this many workers is invalid. */
const MAX_DELIVERIES = 3

type Warn = (line: string) => void

interface Pending {
  ticket: Ticket
  delivery: Delivery
  resolve(ending: Ending): void
  reject(error: unknown): void
}

/** Sends attempts to `aec worker` processes. Redis only hands out jobs and hurries us; the mailboxes hold the truth. */
export class QueueExecutor implements Executor {
  readonly #root: string
  readonly #redis: Redis
  readonly #queue: Queue<Ticket>
  readonly #events: QueueEvents
  readonly #pending = new Map<string, Pending>()
  /** The jobs that a worker has refused, and none has claimed yet. */
  readonly #refused = new Set<string>()
  readonly #id = randomUUID()
  #folder = ''
  #onCapacity: (slots: number) => void = () => {}
  #timer: NodeJS.Timeout | undefined
  #serial = 0
  #workers = 0
  #asking = false

  static async connect(url: string, root: string, warn: Warn = () => {}): Promise<QueueExecutor> {
    return new QueueExecutor(await connectRedis(url), queueName(url), root, warn)
  }

  private constructor(redis: Redis, name: string, root: string, warn: Warn) {
    this.#root = root
    this.#redis = redis
    this.#queue = new Queue(name, {
      connection: redis,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    })
    this.#events = new QueueEvents(name, { connection: redis })
    // Outages are waited out.
    this.#queue.on('error', () => {})
    this.#events.on('error', () => {})
    this.#events.on('progress', ({ jobId }) => this.#poll(jobId))
    const named = new Set<string>()
    this.#events.on('completed', ({ jobId, returnvalue }) => {
      const refusal = returnvalue as unknown as Refusal | null
      const pending = this.#pending.get(jobId)
      if (pending && refusal?.worker) {
        if (!named.has(refusal.worker))
          warn(printable(`aec: a worker refused ${pending.ticket.trialId}: ${refusal.reason}`))
        named.add(refusal.worker)
        pending.delivery.refusals.set(refusal.worker, refusal.reason)
        this.#refused.add(jobId)
      }
      this.#poll(jobId)
      this.#offer(jobId)
    })
  }

  start(run: string, onCapacity: (slots: number) => void): void {
    this.#onCapacity = onCapacity
    this.#folder = join(run, QUEUE_FOLDER, this.#id)
    mkdirSync(this.#folder, { recursive: true })
    this.#tick()
    this.#timer = setInterval(() => this.#tick(), BEAT_MS)
  }

  /** A worker finds a trial by its suite's file. One that a program or a hand-written test made up runs here. */
  serves({ file }: Suite): boolean {
    return file !== null && !isHandWritten(file)
  }

  async run(given: Job, link: Link): Promise<TrialRecord | null> {
    let job = given
    const { suite, cell, id: trialId } = job.trial
    for (let deliveries = 1; ; deliveries++) {
      const id = `${this.#id}-${this.#serial++}`
      const delivery = new Delivery(new Mailbox(join(this.#folder, id)), job, link)
      const { digest, verifierDigest } = cell
      const file = relative(this.#root, suite.file as string)
      const ticket = {
        mailbox: delivery.mailbox.folder,
        runId: job.runId,
        file,
        suite: suite.name,
        trialId,
        digest,
        verifierDigest,
        pricingDigest: pricingDigestOf(suite),
        attempt: job.attempt,
        folder: job.folder,
        replay: job.replay,
      }
      const ending =
        deliveries > MAX_DELIVERIES
          ? delivery.fail(new InvalidTrial('host_error', `${MAX_DELIVERIES} workers were lost while they ran it`))
          : await new Promise<Ending>((resolve, reject) => {
              this.#pending.set(id, { ticket, delivery, resolve, reject })
              this.#offer(id)
            }).finally(() => {
              this.#pending.delete(id)
              this.#refused.delete(id)
            })
      if ('record' in ending) return ending.record ?? (given.previous ? null : job.previous)
      // An agent that had finished when its worker was lost is not paid for again.
      if (ending.unscored)
        job = { ...job, previous: ending.unscored, attempt: shelveVerification(job.folder, ending.unscored) }
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#timer)
    if (this.#folder) rmSync(join(this.#folder, '..'), { recursive: true, force: true, maxRetries: 3 })
    await Promise.allSettled([this.#events.close(), this.#queue.close()])
    this.#redis.disconnect()
  }

  #tick(): void {
    try {
      Mailbox.beat(this.#folder)
    } catch (error) {
      for (const { reject } of this.#pending.values()) reject(error)
    }
    for (const id of this.#pending.keys()) {
      this.#poll(id)
      // Redis may have restarted and lost it. A job that it still has is not added twice.
      this.#offer(id)
    }
    void this.#countWorkers()
  }

  #poll(id: string): void {
    const pending = this.#pending.get(id)
    try {
      const ending = pending?.delivery.poll(this.#workers)
      if (!ending) return
      pending?.resolve(ending)
    } catch (error) {
      pending?.reject(error)
    }
    this.#pending.delete(id)
  }

  #offer(id: string): void {
    const pending = this.#pending.get(id)
    if (pending?.delivery.mailbox.cost !== null) this.#refused.delete(id)
    // Later jobs would take every slot that comes free, and an early stop would wait for the refused ones to the end.
    else if (this.#redis.status === 'ready' && (this.#refused.size === 0 || this.#refused.has(id)))
      this.#queue.add('trial', pending.ticket, { jobId: id }).catch(() => {})
  }

  /** A worker's name ends with its number of slots. */
  async #countWorkers(): Promise<void> {
    if (this.#redis.status !== 'ready') this.#onCapacity(0)
    if (this.#asking) return
    this.#asking = true
    const clients = await this.#queue.getWorkers().catch(() => [])
    const names = new Set(clients.map(({ rawname }) => rawname ?? ''))
    this.#workers = names.size
    this.#onCapacity([...names].reduce((sum, name) => sum + (Number(/x(\d+)$/.exec(name)?.[1]) || 0), 0))
    this.#asking = false
  }
}
