import { sumOf } from '../analysis/rewards.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { RewardTable, type TrialKey } from '../evidence/reward-table.ts'
import { rewardOf } from '../evidence/trial-facts.ts'
import { armName } from '../evidence/trial-id.ts'
import { type Look, planLooks } from './looks.ts'
import { Gate } from './sequential-test.ts'
import type { Basis, Terms } from './terms.ts'

/** Of the trials that a look is the first to see. */
interface Counts {
  planned: number
  awaited: number
  invalid: number
}

/** Feeds a gate with trials in any order. A look is taken once all of its trials are in, and sees no later one. */
export class GateTally {
  readonly gate: Gate
  readonly looks: Look[]
  readonly rewards: RewardTable
  readonly #repetitions: number
  readonly #ranks: Map<string, number>
  readonly #counts: Counts[]

  constructor(suite: SuiteManifest, { tasks, matches }: Basis, { settings }: Terms) {
    const { margin, alpha, max_invalid: maxInvalid } = settings
    this.looks = planLooks(tasks.length, suite.repetitions, alpha, suite.gate?.sequential ?? false)
    this.rewards = new RewardTable(suite)
    this.#repetitions = suite.repetitions
    this.#ranks = new Map(tasks.map((task, rank) => [task, rank]))
    this.#counts = this.looks.map(() => ({ planned: 0, awaited: 0, invalid: 0 }))
    for (const { id: task } of suite.tasks) {
      for (let repetition = 1; repetition <= suite.repetitions; repetition++) {
        const counts = this.#counts[this.#lookOf({ task, repetition })] as Counts
        counts.planned += suite.arms.length
        counts.awaited = counts.planned
      }
    }
    const comparisons = matches.map(({ arm, against, stored }) => ({
      baseline: stored ?? this.rewards.of(against, tasks),
      candidate: this.rewards.of(armName(arm), tasks),
    }))
    const storedBaseline = matches.every(({ stored }) => stored)
    // A baseline that never scores is refused before this, as a whole.
    this.gate = new Gate(comparisons, {
      looks: this.looks,
      margin,
      maxInvalid,
      storedBaseline,
      passesAgainstZero: storedBaseline,
    })
  }

  /** The trials that the gate still waits for. None once it is settled. */
  get awaited(): number {
    return this.gate.due ? sumOf(this.#counts.map(({ awaited }) => awaited)) : 0
  }

  /** Over all that the looks have seen, with the tasks that no comparison judges. */
  get invalidShare(): number {
    const seen = this.#counts.slice(0, this.gate.taken)
    return sumOf(seen.map(({ invalid }) => invalid)) / sumOf(seen.map(({ planned }) => planned))
  }

  add(trial: TrialKey, record: TrialRecord): void {
    const reward = rewardOf(record)
    const counts = this.#counts[this.#lookOf(trial)] as Counts
    this.rewards.set(trial, reward)
    counts.awaited--
    if (reward === null) counts.invalid++
    this.gate.advance(() => this.#counts[this.gate.taken]?.awaited === 0)
  }

  /** True if the verdict is settled without this trial. */
  isNeedless(trial: TrialKey): boolean {
    return !this.gate.due && this.#lookOf(trial) >= this.gate.taken
  }

  #lookOf({ task, repetition }: Pick<TrialKey, 'task' | 'repetition'>): number {
    if (repetition > 1) return Math.max(0, this.looks.length - 1 - (this.#repetitions - repetition))
    const rank = this.#ranks.get(task) ?? this.#ranks.size - 1
    return this.looks.findIndex(({ tasks }) => rank < tasks)
  }
}
