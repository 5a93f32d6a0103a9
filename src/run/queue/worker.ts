import { randomBytes } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { hostname } from 'node:os'
import { Worker } from 'bullmq'
import type { Checkout } from './checkout.ts'
import { ANSWER_MS, connect, pause, within } from './connection.ts'
import { Intake } from './intake.ts'
import { openStores, outageWarning } from './parcels.ts'
import { answerQuestions } from './questions.ts'
import { Roster } from './roster.ts'
import { shareHolds } from './share-holds.ts'
import { BEAT_MS, LEASE_MS, type Ticket } from './ticket.ts'

const IMAGES_EVERY_BEATS = 3

export interface WorkerOptions {
  url: string
  /** A bucket's URL, or a folder relative to `root`. Without one, it serves only runs whose folder it can see. */
  store?: string
  root: string
  checkout: Pick<Checkout, 'find'>
  concurrency: number
  /** It ends after this long with no trial. */
  idleSeconds?: number
  /** Ends the trials in flight, which their scheduler then gives to other workers. */
  signal: AbortSignal
  log(line: string): void
}

/** Runs trials from the queue until it is stopped or idle. It hands in evidence and results, and commits no record. */
export async function work(options: WorkerOptions): Promise<void> {
  const { url, store, root, checkout, concurrency: slots, idleSeconds = Infinity, log } = options
  const ending = new AbortController()
  const signal = AbortSignal.any([options.signal, ending.signal])
  setMaxListeners(0, signal)
  const name = `${hostname().replace(/\W/g, '-')}-${randomBytes(3).toString('hex')}`
  const stores = store ? await openStores(store, root) : null
  const connection = await connect(url)
  const roster = new Roster(connection)
  const announce = (): Promise<void> => roster.announce({ name, slots, running: intake.running }).catch(() => {})
  const onStoreFailure = outageWarning(log)
  const onChange = (): void => void (signal.aborted || announce())
  const intake = new Intake({ name, connection, roster, stores, checkout, signal, log, onStoreFailure, onChange })
  const stopSharing = await shareHolds(connection)
  await answerQuestions(connection, name, (lease, question) => intake.answer(lease, question))
  const worker = new Worker<Ticket>(connection.name, (job, token = '') => intake.take(job, token), {
    connection: connection.patient,
    name,
    concurrency: slots,
    lockDuration: LEASE_MS,
    lockRenewTime: 2 * BEAT_MS,
    // Schedulers run that check, after they have put back the locks that an outage cost.
    skipStalledCheck: true,
    removeOnComplete: { count: 0 },
    removeOnFail: { count: 0 },
    runRetryDelay: BEAT_MS / 2,
    drainDelay: BEAT_MS / 1000,
  })
  // Outages are waited out.
  worker.on('error', () => {})
  await worker.waitUntilReady()
  for (let beat = 0; !signal.aborted && intake.idleMs < idleSeconds * 1000; beat++) {
    if (beat % IMAGES_EVERY_BEATS === 0) await roster.announceImages(name).catch(() => {})
    await announce()
    if (beat === 0) log(`worker ${name} is ready, with ${slots} slots`)
    await pause(BEAT_MS, signal)
  }
  if (!signal.aborted) log(`worker ${name} has had no trial for ${idleSeconds} s, and ends`)
  ending.abort()
  const closing = worker.close().catch(() => {})
  await Promise.allSettled([roster.leave(name), intake.drain()])
  // BullMQ tells the schedulers that the jobs are over, unless Redis is down.
  await within(ANSWER_MS, closing)
  stopSharing()
  connection.close()
}
