import { randomBytes } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { existsSync } from 'node:fs'
import { hostname } from 'node:os'
import { dirname, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Budget, Executor } from '../../contracts/executor.ts'
import type { Trial } from '../../contracts/plan.ts'
import { isWithin } from '../../files/paths.ts'
import { messageOf } from '../../input/errors.ts'
import { requireOpenFiles } from '../open-files.ts'
import { type Job as Message, Worker } from './bullmq.ts'
import { Checkout } from './checkout.ts'
import { connectRedis, queueName, type Refusal, type Ticket } from './connection.ts'
import { BEAT_MS, Mailbox } from './mailbox.ts'
import { shareHolds } from './share-holds.ts'

export interface WorkerOptions {
  url: string
  cwd: string
  concurrency: number
  /** Ends the trials in flight, which their scheduler then gives to other workers. */
  signal: AbortSignal
  log(line: string): void
}

/** Runs trials from the queue until the signal aborts. It writes evidence and results, and commits no record. */
export async function work(options: WorkerOptions): Promise<void> {
  const { url, cwd, concurrency, signal, log } = options
  requireOpenFiles(concurrency)
  setMaxListeners(0, signal)
  const name = `${hostname().replace(/\W/g, '-')}-${randomBytes(3).toString('hex')}x${concurrency}`
  const checkout = new Checkout(cwd, signal)
  const running = new Set<Promise<unknown>>()

  const take = async (message: Message<Ticket>): Promise<Refusal | undefined> => {
    const { trialId, mailbox: folder } = message.data
    const mailbox = new Mailbox(folder)
    try {
      const run = resolve(folder, '../../..')
      if (!existsSync(dirname(folder)))
        throw new Error(`it cannot see a run going in ${run}. That folder must be shared, at the same path.`)
      if (!existsSync(folder)) return
      const found = await checkout.find(message.data)
      if (signal.aborted || !mailbox.claim() || mailbox.isSchedulerGone) return
      await attempt(found, message, mailbox, options)
    } catch (error) {
      log(`refused ${trialId}: ${messageOf(error)}`)
      // Gives another worker the chance to take it.
      await sleep(BEAT_MS)
      return { worker: name, reason: `${hostname()}: ${messageOf(error)}` }
    }
  }
  const redis = await connectRedis(url)
  const stopSharing = await shareHolds(redis, url)
  const track = (message: Message<Ticket>): Promise<unknown> => {
    const done = take(message).finally(() => running.delete(done))
    running.add(done)
    return done
  }
  // The scheduler notices a lost worker sooner than BullMQ's own check would, and that check only frees the job's id.
  const worker = new Worker<Ticket>(queueName(url), track, {
    connection: redis,
    name,
    concurrency,
    lockDuration: 10_000,
    stalledInterval: 5000,
    runRetryDelay: BEAT_MS,
  })
  worker.on('error', () => {})
  await worker.waitUntilReady()
  log(`worker ${name} is ready, with ${concurrency} slots`)
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve))
  await Promise.allSettled([worker.close(true), ...running])
  stopSharing()
  redis.disconnect()
}

async function attempt(
  { trial, executor }: { trial: Trial; executor: Executor },
  message: Message<Ticket>,
  mailbox: Mailbox,
  { signal, log }: WorkerOptions,
): Promise<void> {
  const stopper = new AbortController()
  let cost = 0
  const beat = (): void => {
    try {
      if (mailbox.cost !== null) mailbox.report(cost)
      if (mailbox.isCancelled || mailbox.isSchedulerGone) stopper.abort()
    } catch {
      stopper.abort()
    }
  }
  const budget: Budget = {
    get exhausted() {
      // The second holds even while the scheduler is slow to answer, or dead.
      return mailbox.isBudgetSpent(trial.suite.name) || cost >= (mailbox.get('account')?.most ?? Infinity)
    },
    spend(costUsd) {
      cost += costUsd
      beat()
      message.updateProgress(cost).catch(() => {})
    },
  }
  const stop = (): void => stopper.abort()
  signal.addEventListener('abort', stop)
  const timer = setInterval(beat, BEAT_MS)
  try {
    const { runId, attempt, folder, replay } = message.data
    if (![folder, replay?.tape ?? folder].every((path) => isWithin(resolve(path), resolve(mailbox.folder, '../../..'))))
      throw new Error("the job names a path outside its run's folder")
    const job = {
      runId,
      trial,
      attempt,
      folder,
      replay,
      evidence: mailbox.evidence,
      previous: mailbox.get('previous')?.record ?? null,
    }
    const record = await executor.run(job, { signal: stopper.signal, budget })
    // A trial that was cut short by this worker's end, or by a scheduler that fell silent, is delivered again.
    if (stopper.signal.aborted && !mailbox.isCancelled && !record?.evaluation.valid) {
      if (mailbox.cost !== null) mailbox.put('result', { lost: true })
      return
    }
    mailbox.put('result', { record })
    log(`${trial.id}: ${record?.evaluation.invalid_reason?.code ?? record?.evaluation.reward ?? 'not rebuilt'}`)
  } finally {
    clearInterval(timer)
    signal.removeEventListener('abort', stop)
  }
}
