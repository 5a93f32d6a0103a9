import { sumOf } from '../analysis/rewards.ts'
import type { FreeTrial, GateSettings } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialKey } from '../evidence/reward-table.ts'
import { rewardOf, spendingOf } from '../evidence/trial-facts.ts'
import { armName, trialId } from '../evidence/trial-id.ts'
import type { ArmResult, ArmTest, Setting } from './arm-test.ts'
import { PairedTally } from './paired-tally.ts'
import { runPlaces } from './paired-test.ts'
import { NO_FIGURES } from './pairs.ts'
import { replayedMatches } from './replay-plan.ts'
import { RoundsTally } from './rounds-tally.ts'
import type { Basis, Match } from './terms.ts'

/** How an arm's trials are run once the free pass is over: not at all, against the recording, or live. */
export type Method = 'free' | 'paired' | 'live'

/** Feeds a gate with trials in any order, each to the test of its arm. */
export class GateTally {
  /** Null if every arm replays. */
  readonly live: RoundsTally | null
  readonly #basis: Basis
  readonly #hasKey: boolean
  readonly #paired: PairedTally[] = []
  readonly #tests: ArmTest[]
  readonly #byArm: Map<string, ArmTest>

  constructor(suite: SuiteManifest, basis: Basis, settings: GateSettings) {
    const { tasks, matches } = basis
    const ranks = new Map(tasks.map((task, rank) => [task, rank]))
    const setting: Setting = { suite, settings, tasks, ranks, shared: matches.length }
    const replayed = replayedMatches(suite, basis)
    const placeOf = runPlaces(tasks, replayed.length > 0 ? suite.repetitions : 0)
    for (const match of replayed) {
      const free = freeTrialsOf(suite, tasks, match)
      const test = new PairedTally(
        setting,
        match,
        placeOf,
        free && ((task, repetition) => free.get(task)?.[repetition - 1] as FreeTrial),
      )
      // If no call replays, pairing by trial gains nothing, and the looks by round stop sooner.
      const replaysNothing = free && [...free.values()].flat().every(({ calls, missed }) => calls === 0 && missed)
      if (test.isFree || !replaysNothing) this.#paired.push(test)
    }
    const rest = matches.filter(({ arm }) => !this.#paired.some(({ arms }) => arms.includes(armName(arm))))
    this.#basis = basis
    this.#hasKey = !suite.gate?.replay?.missing_key
    this.live = rest.length > 0 ? new RoundsTally(setting, rest) : null
    this.#tests = this.live ? [...this.#paired, this.live] : this.#paired
    this.#byArm = new Map(this.#tests.flatMap((test) => test.arms.map((arm) => [arm, test])))
  }

  /** The trials that the gate still waits for. One regression settles it. */
  get awaited(): number {
    return this.hasRegression ? 0 : sumOf(this.#tests.map(({ awaited }) => awaited))
  }

  /** The test that went furthest, or one that found a regression. */
  get last(): Pick<ArmTest, 'taken' | 'looks'> {
    const deciding = this.#tests.filter(({ hasRegression }) => hasRegression || !this.hasRegression)
    return deciding.reduce((a, b) => (b.taken > a.taken ? b : a))
  }

  get invalidShare(): number {
    return Math.max(...this.#tests.map(({ invalidShare }) => invalidShare || 0))
  }

  methodOf(arm: string): Method {
    const test = this.#paired.find(({ arms }) => arms.includes(arm))
    return test ? (test.isFree ? 'free' : 'paired') : 'live'
  }

  /** A pass that could not go live is discarded whole once another takes its place. */
  add(trial: TrialKey, record: TrialRecord): void {
    if (record.replay?.pass === 'free' || (record.replay?.pass === 'unpaid' && this.#hasKey)) return
    const reward = rewardOf(record)
    this.#byArm.get(armName(trial))?.add(trial, reward === null ? NO_FIGURES : { reward, ...spendingOf(record) })
  }

  /** True if a look that has been taken saw this trial. */
  hasSeen(trial: TrialKey): boolean {
    return this.#byArm.get(armName(trial))?.hasSeen(trial) ?? false
  }

  /** True if the verdict is settled without this trial. */
  isNeedless(trial: TrialKey): boolean {
    const test = this.#byArm.get(armName(trial)) as ArmTest
    return (this.hasRegression || test.awaited === 0) && !test.hasSeen(trial)
  }

  /** In the order of the arms. One that another's regression has cut short may have none. */
  results(): ArmResult[] {
    const all = this.#tests.flatMap((test) => test.results())
    return this.#basis.matches.flatMap((match) => all.filter((result) => result.match === match))
  }

  get hasRegression(): boolean {
    return this.#tests.some(({ hasRegression }) => hasRegression)
  }
}

/** An arm's trials in the free pass, by task. Null unless it has them all. */
function freeTrialsOf(suite: SuiteManifest, tasks: string[], { arm }: Match): Map<string, FreeTrial[]> | null {
  const trials = suite.gate?.replay?.free_pass?.trials
  if (!trials) return null
  const rows = tasks.map((task) =>
    Array.from(
      { length: suite.repetitions },
      (_, index) => trials[trialId(suite.name, task, arm.agent, arm.treatment, index + 1)],
    ),
  )
  if (rows.some((row) => row.includes(undefined))) return null
  return new Map(tasks.map((task, rank) => [task, rows[rank] as FreeTrial[]]))
}
