import { setMaxListeners } from 'node:events'
import pLimit, { type LimitFunction } from 'p-limit'
import type { Executor } from '../contracts/executor.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { ReplayOrder } from '../contracts/replay.ts'
import type { ProjectConfig } from '../contracts/suite-schema.ts'
import { shelveAttempt } from '../evidence/attempts.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { offThread } from '../files/off-thread.ts'
import { shareThread } from '../files/share-thread.ts'
import type { EarlyStop } from '../gate/early-stop.ts'
import { hasPack } from '../report/write-packs.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { ActiveTrial } from './active-trial.ts'
import { attemptUntilSettled, commitRecord } from './attempts.ts'
import { Breaker } from './breaker.ts'
import { Ledger } from './budget.ts'
import type { FolderWatch } from './folder-watch.ts'
import { localExecutor } from './local-executor.ts'
import { inRunOrder } from './order.ts'
import { Progress } from './progress.ts'
import { ProviderLimits } from './provider-limits.ts'
import type { QueueExecutor } from './queue/executor.ts'
import { DEFAULT_CONCURRENCY } from './settings.ts'
import { dropSpentTapes, findEarlier, isFinal, storedRecord } from './stored.ts'

const MAX_REMOTE_SLOTS = 4096

const packer = offThread<typeof import('../report/write-packs.ts')>('report/write-packs.ts', { quick: true })
const copier = offThread<typeof import('../evidence/copy-trial.ts')>('evidence/copy-trial.ts')

/** Called once for each submitted trial. The record is null if the trial was not run. */
export type OnTrial = (trial: Trial, record: TrialRecord | null) => void

/** How one submission's trials are run. */
export interface Pass {
  earlyStop?: EarlyStop | null
  /** The part of the suite's budget that this run may spend. */
  budgetShare?: number
  /** Set for a free pass: the folder that takes the place of the run's. */
  freePassFolder?: string
  /** Whether a stored record may stand for the trial, if it is otherwise fit to. */
  accepts?(trial: Trial, record: TrialRecord): boolean
  /** Runs the trial's attempts with the baseline's calls at hand. */
  withRecording?(trial: Trial, attempts: (order?: ReplayOrder) => Promise<TrialRecord>): Promise<TrialRecord>
}

/** What differs between a free pass and the trials that are the run's own. */
interface Track {
  folder: string
  /** Folders of earlier runs, whose unchanged trials are copied. */
  earlier: string[]
  progress: Pick<Progress, 'planned' | 'count'>
  providers: ProviderLimits
}

export interface SchedulerOptions {
  folder: string
  watch: FolderWatch
  runId: string
  /** With a queue, only a cap on what its workers can run at once. */
  concurrency?: number
  providers?: ProjectConfig['providers']
  queue: QueueExecutor | null
  /** Folders of earlier runs, oldest first, whose unchanged trials are copied. */
  earlier: string[]
}

/** Owns order, slots, retries, resume and budget for all the trials of a run, whoever submits them. */
export class Scheduler {
  readonly progress: Progress
  readonly ledger: Ledger
  /** The trials that are being attempted, by id. */
  readonly activeTrials = new Map<string, ActiveTrial>()
  /** What stopped the run from writing its records, such as a full disk. */
  failure: unknown
  readonly #options: SchedulerOptions
  readonly #stopper = new AbortController()
  readonly #slots: LimitFunction
  readonly #maxSlots: number
  readonly #local: Executor = localExecutor(this.#stopper.signal)
  readonly #breaker = new Breaker()
  readonly #ownTrack: Track
  readonly #submissions = new Set<Promise<unknown>>()
  /** Packs are written in order, so all are there once this one is. */
  #lastPack: Promise<void> | undefined

  constructor(options: SchedulerOptions) {
    this.#options = options
    const { queue, concurrency = queue ? MAX_REMOTE_SLOTS : DEFAULT_CONCURRENCY } = options
    this.#maxSlots = concurrency
    this.#slots = pLimit(queue ? 1 : concurrency)
    this.ledger = new Ledger(options.folder)
    this.progress = new Progress(this.ledger)
    const { folder, earlier, providers } = options
    this.#ownTrack = { folder, earlier, progress: this.progress, providers: new ProviderLimits(providers) }
    queue?.start(this.ledger, (workerSlots) => {
      this.#slots.concurrency = Math.max(1, Math.min(concurrency, workerSlots))
      this.progress.workerSlots = workerSlots
    })
    setMaxListeners(0, this.#stopper.signal)
  }

  get cancelled(): boolean {
    return this.#stopper.signal.aborted
  }

  get busy(): boolean {
    return this.#submissions.size > 0
  }

  /** Runs trials of one suite, and resolves when all have settled. Suites that are submitted together share the slots. */
  async submit(trials: Trial[], onTrial: OnTrial, pass: Pass): Promise<void> {
    const track = pass.freePassFolder ? this.#freeTrack(pass.freePassFolder) : this.#ownTrack
    track.progress.planned += trials.length
    const ordered = inRunOrder(trials)
    // A gate that may stop early needs its arms in step. Otherwise a provider's limit holds up no other provider.
    const queues = pass.earlyStop ? [ordered] : track.providers.split(ordered)
    const settle = (trial: Trial): Promise<TrialRecord | null> =>
      track.providers.run(trial, () => this.#slots(() => this.#settle(trial, pass, track)))
    // A few lanes draw on one queue, so that waiting trials cost no memory.
    const lane = async (queue: Iterable<Trial>): Promise<void> => {
      for (const trial of queue) {
        onTrial(trial, this.cancelled ? null : await settle(trial))
        // Yield only after a trial. Stored trials then reach the gate in order, before a new one that it no longer needs starts.
        await shareThread()
      }
    }
    const lanes = Promise.all(
      queues.flatMap((own) => Array(Math.min(own.length, this.#maxSlots)).fill(own.values()).map(lane)),
    ).then(() => this.#lastPack)
    this.#submissions.add(lanes)
    await lanes.finally(() => this.#submissions.delete(lanes))
  }

  /** Stops the active trials, which are recorded as cancelled, and starts no more. */
  cancel(): void {
    this.#stopper.abort()
    for (const active of this.activeTrials.values()) active.abort()
  }

  /** Stops the run, since results that cannot be kept must not be paid for. */
  fail(error: unknown): void {
    this.failure ??= error
    this.cancel()
  }

  async idle(): Promise<void> {
    while (this.busy) await Promise.allSettled(this.#submissions)
  }

  /** A free pass calls no provider, so no provider's limit holds it up. */
  #freeTrack(folder: string): Track {
    return { folder, earlier: [], progress: this.progress.freePass, providers: new ProviderLimits() }
  }

  async #settle(trial: Trial, pass: Pass, { folder, earlier, progress }: Track): Promise<TrialRecord | null> {
    if (this.cancelled) return null
    const { earlyStop, budgetShare = 1, accepts = () => true, withRecording = (_, attempts) => attempts() } = pass
    const { runId, queue, watch } = this.#options
    this.progress.running.add(trial)
    try {
      const own = storedRecord(folder, trial)
      const found = own ? null : findEarlier(earlier, runId, trial, accepts)
      const stored = own ?? found?.record ?? null
      const isAccepted = stored !== null && accepts(trial, stored)
      const stands = isAccepted && isFinal(stored, trial)
      if (stands) {
        this.#breaker.note(trial, stored)
        earlyStop?.note(trial, stored)
      }
      // The gate has been told first, so that no trial that it does not need starts during the copy.
      if (own || found) watch.require()
      if (found) await copier.copyTrial(found.run, folder, found.record)
      // A kill may have come between a record and its pack.
      if (stands && !hasPack(folder, trial.id)) await packer.packTrial(folder, trial.id)
      if (stands) return progress.count(stored, stored.replay?.pass !== 'free')
      if (this.cancelled) return null
      if (earlyStop?.skips(trial)) {
        progress.planned--
        return null
      }
      const budget = this.ledger.budgetOf(trial, budgetShare)
      const refusal = (): InvalidTrial | null => {
        const broken = this.#breaker.reason(trial)
        if (broken) return new InvalidTrial('cancelled', `not run: ${broken}`)
        const whose = budgetShare < 1 ? "this shard's share of the" : "the suite's"
        return budget.exhausted ? new InvalidTrial('budget', `not run: ${whose} budget ran out`) : null
      }
      const active = new ActiveTrial(trial.id, budget)
      this.activeTrials.set(trial.id, active)
      const executor = queue?.serves(trial.suite) ? queue : this.#local
      const context = { run: folder, runId, executor, link: active.link, refusal, requireFolder: () => watch.require() }
      if (!isAccepted && stored) shelveAttempt(trialFolder(folder, trial.id), stored)
      const last = await this.#breaker.run(trial, () =>
        withRecording(trial, (replay) =>
          attemptUntilSettled(trial, isAccepted ? stored : null, { ...context, replay }),
        ),
      )
      this.activeTrials.delete(trial.id)
      const record = active.amend(last) ?? last
      if (record !== last) await commitRecord(folder, record)
      earlyStop?.note(trial, record)
      await dropSpentTapes(trialFolder(folder, trial.id), trial, record)
      this.#lastPack = packer.packTrial(folder, trial.id).catch((error: unknown) => this.fail(error))
      return progress.count(record, false)
    } catch (error) {
      this.fail(error)
      return null
    } finally {
      this.activeTrials.delete(trial.id)
      this.progress.running.delete(trial)
    }
  }
}
