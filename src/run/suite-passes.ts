import { join } from 'node:path'
import type { FreeTrial } from '../contracts/gate.ts'
import type { Shard, SuiteManifest } from '../contracts/manifest.ts'
import type { Suite, Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { digestOf } from '../files/digest.ts'
import { offThread } from '../files/off-thread.ts'
import { removeTreeAsync } from '../files/remove-tree.ts'
import { type Steering, steeringOf } from '../gate/early-stop.ts'
import { freeTrialOf } from '../gate/free-trial.ts'
import { freePassDigest, planReplay } from '../gate/replay-plan.ts'
import { describeCheck } from '../gate/replay-text.ts'
import { updateBaseline } from '../gate/update.ts'
import { BaselineTapes } from './baseline-tapes.ts'
import type { FolderWatch } from './folder-watch.ts'
import type { OnTrial, Scheduler } from './scheduler.ts'

/** In the run's folder, with a folder for each suite that is in its free pass, and for its recording. */
export const FREE_PASSES = '.free-pass'

const copier = offThread<typeof import('../evidence/copy-trial.ts')>('evidence/copy-trial.ts')

/** What a run lends to its suites. */
export interface Place {
  root: string
  folder: string
  scheduler: Scheduler
  watch: FolderWatch
  /** Writes the manifest now. */
  save(): void
}

interface Submission extends Place {
  suite: Suite
  entry: SuiteManifest
  trials: Trial[]
  shard: Shard | null
}

/** Takes one suite's trials through the free pass, if it has one, then through the run proper, and records its baseline. */
export class SuitePasses {
  readonly #given: Submission
  /** Of the suite's trials. */
  readonly #share: number
  readonly #freePassFolder: string

  constructor(given: Submission) {
    const { suite, entry, trials, folder } = given
    this.#given = given
    this.#share = trials.length / (suite.cells.length * suite.repetitions)
    this.#freePassFolder = join(
      folder,
      FREE_PASSES,
      digestOf([suite.name, entry.gate?.replay?.recordings]).slice(0, 12),
    )
  }

  async run(onTrial: OnTrial): Promise<void> {
    const { root, folder, scheduler, watch, suite, entry, trials, shard } = this.#given
    const isWhole = this.#share === 1 && !shard
    const tapes = new BaselineTapes(root, folder, entry)
    // Shards cannot share look 0, so one that can pay goes straight to the paid pass.
    const wantsFreePass = suite.missingKey ? isWhole || shard : isWhole && entry.gate?.sequential
    if (wantsFreePass && entry.gate?.replay?.arms.length) await this.#makeFreePass(tapes)
    const steering = steeringOf(entry, isWhole)
    const isKept = (trial: Trial): boolean => steering?.methodOf(trial) === 'free' || Boolean(shard && suite.missingKey)
    if (entry.gate?.replay?.free_pass) await this.#endFreePass(isKept)
    const pass = suite.missingKey ? 'unpaid' : 'paid'
    const replays = (trial: Trial): boolean => tapes.replays(trial) && steering?.methodOf(trial) !== 'live'
    await scheduler.submit(trials, onTrial, {
      earlyStop: steering ?? (suite.missingKey ? skipping(entry) : null),
      budgetShare: shard ? this.#share : 1,
      accepts(trial: Trial, { replay }: TrialRecord): boolean {
        if (!replay?.pass) return true
        return replay.pass === 'free'
          ? isKept(trial)
          : replay.pass === pass && (replays(trial) || replay.baseline_calls === 0)
      },
      withRecording: (trial, attempts) => (replays(trial) ? tapes.use(trial, pass, attempts) : attempts()),
    })
    if (watch.isGone) return
    await updateBaseline(root, folder, { shard }, entry)
    if (entry.gate?.update?.refusal === null) await this.#checkRecording()
  }

  /** False if no arm replays. */
  async runFreePassOnly(): Promise<boolean> {
    const { root, folder, entry } = this.#given
    if (!entry.gate?.replay?.arms.length) return false
    await this.#makeFreePass(new BaselineTapes(root, folder, entry))
    entry.gate.replay.waits_for_key = true
    return true
  }

  async #makeFreePass(tapes: BaselineTapes): Promise<void> {
    const { entry, save } = this.#given
    const replay = entry.gate?.replay
    if (!replay || replay.free_pass) return
    const trials = await this.#replayAll(tapes)
    if (!trials) return
    replay.free_pass = { digest: freePassDigest(entry, replay), trials }
    save()
  }

  /** Null if the run was stopped meanwhile. */
  async #replayAll(tapes: BaselineTapes): Promise<Record<string, FreeTrial> | null> {
    const { scheduler, trials } = this.#given
    const replayed = trials.filter((trial) => tapes.replays(trial))
    const results = new Map<string, FreeTrial>()
    const note: OnTrial = (trial, record) => void (record && results.set(trial.id, freeTrialOf(trial.cell, record)))
    await scheduler.submit(replayed, note, {
      freePassFolder: this.#freePassFolder,
      withRecording: (trial, attempts) => tapes.use(trial, 'free', attempts),
    })
    return scheduler.cancelled ? null : Object.fromEntries(replayed.map(({ id }) => [id, results.get(id) as FreeTrial]))
  }

  /** The trials that replayed whole become the run's own, where the free pass stands. All else of it is discarded. */
  async #endFreePass(isKept: (trial: Trial) => boolean): Promise<void> {
    const { folder, entry, trials } = this.#given
    const results = entry.gate?.replay?.free_pass?.trials ?? {}
    const kept = trials.filter((trial) => isKept(trial) && typeof results[trial.id]?.reward === 'number')
    await copier.moveTrials(
      this.#freePassFolder,
      folder,
      kept.map(({ id }) => id),
    )
    await removeTreeAsync(this.#freePassFolder)
  }

  /** Replays a new recording once, to tell how much of it later runs can use. */
  async #checkRecording(): Promise<void> {
    const { root, folder, suite, entry } = this.#given
    const { gate } = entry
    if (!gate?.update || !gate.own?.recording) return
    const own = { ...entry, gate: { ...gate, ref: null, ref_name: null, update: null, live: false } }
    own.gate.replay = planReplay(suite, own)
    await removeTreeAsync(this.#freePassFolder)
    const trials = own.gate.replay?.arms.length ? await this.#replayAll(new BaselineTapes(root, folder, own)) : null
    await removeTreeAsync(this.#freePassFolder)
    gate.update.notes?.push(...(trials ? describeCheck(trials) : []), ...(own.gate.replay?.notices ?? []))
  }
}

/** For a suite with no key, whose gate turns out to have no use for its recording. */
function skipping(entry: SuiteManifest): Pick<Steering, 'note' | 'skips'> {
  return { note: () => {}, skips: ({ id }) => entry.skipped.push(id) > 0 }
}
