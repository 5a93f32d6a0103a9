import { rm } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { ReplayOrder } from '../contracts/replay.ts'
import { writeRecord } from '../evidence/run-folder.ts'
import { rewardOf } from '../evidence/trial-facts.ts'
import { armName, trialFolder } from '../evidence/trial-id.ts'
import { digestOf } from '../files/digest.ts'
import { offThread } from '../files/off-thread.ts'
import { keyOf } from '../gate/early-stop.ts'
import { tapeName } from '../gate/find-recording.ts'
import { replayedMatches } from '../gate/replay-plan.ts'
import { type Origin, termsOf } from '../gate/terms.ts'
import { readIndex, type TapePlace } from '../gateway/replay/recording.ts'

/** In the run's folder. */
export const TAPES_IN_USE = '.replay'

const recordings = offThread<typeof import('../gateway/replay/recording.ts')>('gateway/replay/recording.ts')
const trajectories = offThread<typeof import('../gateway/replay/trajectory.ts')>('gateway/replay/trajectory.ts')

/** Takes each trial's tape out of the baseline's recording, for as long as the trial runs. */
export class BaselineTapes {
  readonly #root: string
  readonly #run: string
  /** By arm, and then by task. */
  readonly #origins = new Map<string, Map<string, Origin>>()
  readonly #indexes = new Map<string, Map<string, TapePlace>>()

  constructor(root: string, run: string, suite: SuiteManifest) {
    this.#root = root
    this.#run = run
    const basis = suite.gate?.replay && termsOf(suite, suite.gate).basis
    if (!basis || 'reason' in basis) return
    for (const { arm, origins } of replayedMatches(suite, basis)) {
      this.#origins.set(armName(arm), new Map(origins.map((origin, rank) => [basis.tasks[rank] as string, origin])))
      for (const file of new Set(origins.flatMap((origin) => this.#fileOf(origin) ?? [])))
        if (!this.#indexes.has(file)) this.#indexes.set(file, readIndex(file))
    }
  }

  replays(trial: Trial): boolean {
    return this.#origins.has(armName(keyOf(trial)))
  }

  async use(
    trial: Trial,
    pass: ReplayOrder['pass'],
    attempts: (order: ReplayOrder) => Promise<TrialRecord>,
  ): Promise<TrialRecord> {
    const key = keyOf(trial)
    const tape = join(this.#run, TAPES_IN_USE, `${digestOf(trial.id)}.jsonl`)
    const origin = this.#origins.get(armName(key))?.get(key.task)
    const file = origin && this.#fileOf(origin)
    const place = file && this.#indexes.get(file)?.get(tapeName(origin.task.id, armName(origin.arm), key.repetition))
    if (!file || !place) return attempts({ pass, tape })
    await recordings.extractTape(file, place, tape)
    try {
      const record = await attempts({ pass, tape })
      const reward = origin.task.rewards[armName(origin.arm)]?.[key.repetition - 1] ?? 0
      return pass === 'free' ? record : await this.#withBaseline(record, tape, reward)
    } finally {
      await rm(tape, { force: true })
    }
  }

  /** Lays the baseline's trajectory beside that of a trial which left it, or scored less. */
  async #withBaseline(record: TrialRecord, tape: string, baseline_reward: number): Promise<TrialRecord> {
    const { replay, trial_id } = record
    if (!replay || (!replay.difference && (rewardOf(record) ?? 1) >= baseline_reward)) return record
    // The page can do without it, so it costs no result if it cannot be written.
    const added = await trajectories.writeBaselineTrajectory(tape, trialFolder(this.#run, trial_id)).catch(() => null)
    if (!added) return record
    const artefacts = [...record.artefacts.filter(({ path }) => path !== added.path), added]
    const amended = { ...record, artefacts, replay: { ...replay, baseline_reward } }
    writeRecord(this.#run, amended)
    return amended
  }

  #fileOf({ source: { recording } }: Origin): string | undefined {
    return recording && 'file' in recording ? resolve(this.#root, recording.file) : undefined
  }
}
