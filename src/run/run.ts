import { once } from 'node:events'
import { existsSync } from 'node:fs'
import type { Server, Socket } from 'node:net'
import { join } from 'node:path'
import type { RunManifest, Shard, SuiteManifest } from '../contracts/manifest.ts'
import type { Suite, Trial } from '../contracts/plan.ts'
import type { ProjectConfig } from '../contracts/suite-schema.ts'
import type { GateSummary } from '../contracts/summary.ts'
import { dropIdleCopies } from '../environments/host/copies.ts'
import { holdsRun } from '../evidence/recognise-run.ts'
import { readManifest, removeReports, wasKilled, writeManifest } from '../evidence/run-folder.ts'
import { removeTree } from '../files/remove-tree.ts'
import { judgeGate } from '../gate/judge.ts'
import { planReplay } from '../gate/replay-plan.ts'
import { termsOf } from '../gate/terms.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { writeReports } from '../report/index.ts'
import type { Report } from '../results/judge-run.ts'
import { formatCost, printable } from '../text/format.ts'
import { redactorOf } from '../trial/attempt.ts'
import { TAPES_IN_USE } from './baseline-tapes.ts'
import { answerRequests } from './control.ts'
import { FOLDER_GONE, FolderWatch } from './folder-watch.ts'
import { lockRun } from './lock.ts'
import { describeSuite, gitState, newManifest } from './manifest.ts'
import { requireOpenFiles } from './open-files.ts'
import { chooseFolder, keepOutOfGit, markLatest, newRunId, refuseToOverwrite } from './place.ts'
import type { QueueExecutor } from './queue/executor.ts'
import { openQueue } from './queue/open.ts'
import { type OnTrial, Scheduler } from './scheduler.ts'
import { DEFAULT_CONCURRENCY } from './settings.ts'
import { FREE_PASSES, type Place, SuitePasses } from './suite-passes.ts'

const SAVE_EVERY_MS = 1000
const WATCH_EVERY_MS = 250

export interface RunOptions {
  /** The project's root. */
  root: string
  out?: string
  /** True for the run in `out`, or else the latest; or a run's folder or id. */
  resume?: boolean | string
  concurrency?: number
  providers?: ProjectConfig['providers']
  /** The Redis URL of a queue, to run trials on its workers. */
  queue?: string
  /** The bucket or folder through which their evidence travels, if not the run's own folder. */
  store?: string
  shard?: Shard
  /** Records the gates' baselines from this run. It takes effect as the suites are planned. */
  updateBaseline?: boolean
  /** Replays nothing of a baseline's recording. It too takes effect as the suites are planned. */
  live?: boolean
  /** Folders of earlier runs, oldest first, whose unchanged trials are copied. */
  earlier?: string[]
  /** False for a run that should not become the project's latest. */
  latest?: boolean
  /** Of the tools that drive the run, for the manifest. */
  versions?: Record<string, string>
  /** Gets what a person should know before the trials start. */
  warn?(line: string): void
}

/** One invocation: a folder, a manifest and a scheduler. The CLI, the Vitest pool and the library all work through it. */
export class Run {
  readonly folder: string
  readonly scheduler: Scheduler
  readonly #root: string
  readonly #manifest: RunManifest
  readonly #lock: Server
  readonly #watch: FolderWatch
  readonly #watching: NodeJS.Timeout
  readonly #queue: QueueExecutor | null
  readonly #warn: RunOptions['warn']
  readonly #git: Promise<RunManifest['git']>
  readonly #described = new Map<Suite, SuiteManifest>()
  readonly #submissions: Promise<void>[] = []
  #isToBeLatest: boolean
  #saving: NodeJS.Timeout | undefined
  #savedAt = -Infinity

  static async open(options: RunOptions): Promise<Run> {
    const { root, out, resume = false, shard = null, versions = {} } = options
    if (!options.queue) requireOpenFiles(options.concurrency ?? DEFAULT_CONCURRENCY)
    const fresh = newManifest(newRunId(), shard, versions)
    const folder = chooseFolder(root, fresh.run_id, out, resume)
    const lock = await lockRun(folder)
    // Until there is a scheduler to answer, a request would be left waiting.
    lock.on('connection', hangUp)
    try {
      if (!resume || !holdsRun(folder)) refuseToOverwrite(folder)
      const stored = holdsRun(folder) ? readManifest(folder) : null
      const { run_id, started_at, suites, shard: own } = stored ?? fresh
      // Its trials would mix with another shard's, and a whole run would lose its gate.
      if (flagOf(own) !== flagOf(shard))
        throw new ConfigError({
          file: folder,
          message: `was started ${flagOf(own)}, and cannot be resumed ${flagOf(shard)}`,
        })
      const queue = await openQueue({ ...options, folder, runId: run_id })
      if (stored && wasKilled(stored)) fresh.was_killed = true
      // If this run is killed too, they would pass for its results.
      removeReports(folder)
      return new Run(folder, { ...fresh, run_id, started_at, suites }, lock, queue, options)
    } catch (error) {
      await once(lock.close(), 'close')
      throw error
    }
  }

  private constructor(
    folder: string,
    manifest: RunManifest,
    lock: Server,
    queue: QueueExecutor | null,
    options: RunOptions,
  ) {
    const { root, concurrency, providers, earlier = [] } = options
    this.folder = folder
    this.#root = root
    this.#manifest = manifest
    this.#lock = lock
    this.#queue = queue
    this.#warn = options.warn
    writeManifest(folder, manifest)
    this.#watch = new FolderWatch(folder)
    this.#isToBeLatest = options.latest ?? true
    keepOutOfGit(root)
    this.#git = gitState(root, folder)
    this.scheduler = new Scheduler({
      folder,
      watch: this.#watch,
      runId: manifest.run_id,
      concurrency,
      providers,
      queue,
      earlier,
    })
    answerRequests(lock.off('connection', hangUp), this.scheduler)
    this.#watching = setInterval(() => this.#checkFolder(), WATCH_EVERY_MS).unref()
  }

  /** Adds some or all of a suite's trials to the manifest, and runs them. */
  submit(suite: Suite, trials: Trial[], onTrial: OnTrial = () => {}): Promise<void> {
    const entry = this.#describe(suite)
    const whole = trials.length === suite.cells.length * suite.repetitions
    if (entry.selection) {
      entry.selection = whole ? null : [...new Set([...entry.selection, ...trials.map(({ id }) => id)])]
    }
    // A filter that matches nothing must not hide an interrupted run from --resume.
    if (this.#isToBeLatest && (trials.length > 0 || this.#manifest.shard)) {
      this.#isToBeLatest = false
      markLatest(this.#root, this.folder, this.#manifest.run_id)
    }
    this.#saveSoon()
    for (const notice of suite.notices) this.#warn?.(`aec: ${printable(notice)}`)
    this.#warnOfGate(entry)
    const { shard } = this.#manifest
    const passes = new SuitePasses({ ...this.#placeOfPasses, suite, entry, trials, shard })
    for (const notice of entry.gate?.replay?.notices ?? []) this.#warn?.(`aec: ${suite.name}: ${printable(notice)}`)
    const submission = passes.run(onTrial).catch((error: unknown) => this.scheduler.fail(error))
    this.#submissions.push(submission)
    return submission
  }

  /** Makes only the free pass of a suite, which pays for nothing. Gives its gate's verdict so far, or null if nothing replays. */
  async tryFreePass(suite: Suite, trials: Trial[]): Promise<GateSummary | null> {
    const entry = Object.assign(this.#describe(suite), { selection: null })
    const passes = new SuitePasses({ ...this.#placeOfPasses, suite, entry, trials, shard: null })
    return (await passes.runFreePassOnly()) ? this.gateOf(suite) : null
  }

  /** Keeps a hand-written test's failure with the suites of its trials, so that the run's files show it too. */
  noteTestFailure(names: string[], message: string): void {
    for (const [suite, entry] of this.#described)
      if (names.includes(suite.name)) entry.test_failure = redactorOf(suite).text(message)
  }

  /** The verdict on a suite whose trials have settled, as the run's files will give it. */
  gateOf(suite: Suite): GateSummary | null {
    return judgeGate(this.folder, this.#describe(suite), { shard: this.#manifest.shard, status: this.#status })
  }

  get #placeOfPasses(): Place {
    const save = (): void => {
      this.#watch.require()
      writeManifest(this.folder, this.#manifest)
    }
    return { root: this.#root, folder: this.folder, scheduler: this.scheduler, watch: this.#watch, save }
  }

  get #status(): RunManifest['status'] {
    return this.scheduler.failure ? 'failed' : this.scheduler.cancelled ? 'cancelled' : 'completed'
  }

  /** Waits for the trials, then writes the run's files from their records. */
  async close(): Promise<Report> {
    await this.scheduler.idle()
    await Promise.allSettled(this.#submissions)
    clearTimeout(this.#saving)
    clearInterval(this.#watching)
    dropIdleCopies()
    const { failure } = this.scheduler
    try {
      await this.#queue?.close()
      const git = await this.#git
      this.#watch.require()
      // A free pass that was cut short is kept for a resume.
      const spent = [TAPES_IN_USE, ...(this.scheduler.cancelled ? [] : [FREE_PASSES])].map((name) =>
        join(this.folder, name),
      )
      for (const folder of spent.filter(existsSync)) removeTree(folder)
      writeManifest(this.folder, {
        ...this.#manifest,
        git,
        status: this.#status,
        ended_at: new Date().toISOString(),
      })
      const report = writeReports(this.folder)
      if (failure) throw failure
      return report
    } catch (error) {
      const cause = failure ?? error
      const why = this.#watch.isGone
        ? `${FOLDER_GONE}. It had spent ${formatCost(this.scheduler.progress.spent)}, and wrote no reports`
        : `${messageOf(cause)}. Finished trials are kept; resume it once that is fixed`
      throw new Error(`the run in ${this.folder} stopped: ${why}.`, { cause })
    } finally {
      this.#watch.close()
      await once(this.#lock.close(), 'close')
    }
  }

  /** Long trials would go on spending until their records were due. */
  #checkFolder(): void {
    try {
      this.#watch.require()
    } catch (error) {
      this.scheduler.fail(error)
    }
  }

  /** The trials still run, since a baseline can be recorded from them. */
  #warnOfGate(suite: SuiteManifest): void {
    if (!suite.gate || suite.gate.update) return
    const { basis } = termsOf(suite, suite.gate)
    if ('reason' in basis)
      this.#warn?.(`aec: the gate of ${suite.name} cannot pass, whatever its trials score: ${basis.message}`)
  }

  /** Suites that are submitted together are saved together, and a stream of hand-written trials about once a second. */
  #saveSoon(): void {
    const wait = this.#savedAt + SAVE_EVERY_MS - performance.now()
    this.#saving ??= setTimeout(
      () => {
        this.#saving = undefined
        this.#savedAt = performance.now()
        try {
          this.#watch.require()
          writeManifest(this.folder, this.#manifest)
        } catch {
          // Closing the run writes it again, and reports the failure.
        }
      },
      Math.max(0, wait),
    )
  }

  /** On resume a suite replaces its earlier self, and keeps what that had selected, a gate's single look and its free pass. */
  #describe(suite: Suite): SuiteManifest {
    let entry = this.#described.get(suite)
    if (!entry) {
      const { suites } = this.#manifest
      const earlier = suites.find(({ name }) => name === suite.name)
      entry = { ...describeSuite(suite, this.#root), selection: earlier ? earlier.selection : [] }
      if (entry.gate && (this.#manifest.shard || earlier?.gate?.sequential === false)) entry.gate.sequential = false
      if (entry.gate) entry.gate.replay = planReplay(suite, entry, earlier)
      this.#manifest.suites = [...suites.filter((other) => other !== earlier), entry].sort((a, b) =>
        a.name < b.name ? -1 : 1,
      )
      this.#described.set(suite, entry)
    }
    return entry
  }
}

function hangUp(socket: Socket): void {
  socket.destroy()
}

function flagOf(shard: Shard | null): string {
  return shard ? `with --shard ${shard.index}/${shard.count}` : 'without --shard'
}
