import { sumOf } from '../analysis/rewards.ts'
import { RewardTable, type TrialKey } from '../evidence/reward-table.ts'
import { armName } from '../evidence/trial-id.ts'
import type { ArmResult, ArmTest, Setting } from './arm-test.ts'
import { type Look, planLooks } from './looks.ts'
import { type Figures, type Pairs, pairsOf } from './pairs.ts'
import { type Finding, Gate } from './sequential-test.ts'
import { type Ratios, ratiosOf, withSpend } from './spend-test.ts'
import type { Match } from './terms.ts'

/** Of the trials that a look is the first to see. */
interface Counts {
  planned: number
  awaited: number
  invalid: number
}

/** The test for arms that run live. It looks after each round, and pairs the arms by task. */
export class RoundsTally implements ArmTest {
  readonly arms: string[]
  readonly rewards: RewardTable
  readonly #setting: Setting
  readonly #matches: Match[]
  readonly #pairs: Pairs[]
  readonly #gate: Gate
  readonly #looks: Look[]
  readonly #counts: Counts[]

  constructor(setting: Setting, matches: Match[]) {
    const { suite, settings, tasks, shared } = setting
    const storedBaseline = matches.every(({ stored }) => stored)
    this.arms = (storedBaseline ? matches.map(({ arm }) => arm) : suite.arms).map(armName)
    this.rewards = new RewardTable(suite)
    this.#setting = setting
    this.#matches = matches
    this.#pairs = matches.map((match) => pairsOf(match, tasks.length, suite.repetitions, this.#placeOf))
    this.#looks = planLooks(tasks.length, suite.repetitions, settings.alpha, suite.gate?.sequential ?? false)
    this.#counts = this.#looks.map(() => ({ planned: 0, awaited: 0, invalid: 0 }))
    for (const { id: task } of suite.tasks) {
      for (let repetition = 1; repetition <= suite.repetitions; repetition++) {
        const counts = this.#counts[this.#lookOf({ task, repetition })] as Counts
        counts.planned += this.arms.length
        counts.awaited = counts.planned
      }
    }
    const comparisons = matches.map(({ arm, against, stored }) => ({
      baseline: stored ?? this.rewards.of(against, tasks),
      candidate: this.rewards.of(armName(arm), tasks),
    }))
    // A baseline that never scores is refused before this, as a whole.
    this.#gate = new Gate(comparisons, {
      looks: this.#looks,
      margin: settings.margin,
      maxInvalid: settings.max_invalid,
      storedBaseline,
      passesAgainstZero: storedBaseline,
      shared,
      amend: settings.max_increase && ((finding, index) => withSpend(finding, this.#ratios(finding, index))),
    })
  }

  get taken(): number {
    return this.#gate.taken
  }

  get looks(): number {
    return this.#looks.length
  }

  get awaited(): number {
    return this.#gate.due ? sumOf(this.#counts.map(({ awaited }) => awaited)) : 0
  }

  /** With the tasks that no comparison judges. */
  get invalidShare(): number {
    const seen = this.#counts.slice(0, this.taken)
    return sumOf(seen.map(({ invalid }) => invalid)) / sumOf(seen.map(({ planned }) => planned))
  }

  get hasRegression(): boolean {
    return this.#gate.verdict === 'regression'
  }

  add(trial: TrialKey, figures: Figures): void {
    const counts = this.#counts[this.#lookOf(trial)] as Counts
    const rank = this.#setting.ranks.get(trial.task)
    this.rewards.set(trial, figures.reward)
    for (const [index, { arm, against }] of this.#matches.entries()) {
      const side = armName(arm) === armName(trial) ? 'fresh' : against === armName(trial) ? 'old' : null
      if (side && rank !== undefined) this.#pairs[index]?.set(side, this.#placeOf(rank, trial.repetition), figures)
    }
    counts.awaited--
    if (figures.reward === null) counts.invalid++
    this.#gate.advance(() => this.#counts[this.taken]?.awaited === 0)
  }

  hasSeen(trial: TrialKey): boolean {
    return this.#lookOf(trial) < this.taken
  }

  results(): ArmResult[] {
    const tasks = this.#setting.tasks.slice(0, this.#looks[this.taken - 1]?.tasks)
    return this.#gate.findings.map((finding, index) => ({
      match: this.#matches[index] as Match,
      finding,
      ratios: this.#ratios(finding, index),
      tasks,
    }))
  }

  #ratios(finding: Finding, index: number): Ratios {
    return ratiosOf(this.#pairs[index] as Pairs, finding, this.#setting.settings, this.#setting.shared)
  }

  readonly #placeOf = (rank: number, repetition: number): number => (repetition - 1) * this.#setting.tasks.length + rank

  #lookOf({ task, repetition }: Pick<TrialKey, 'task' | 'repetition'>): number {
    const { suite, ranks } = this.#setting
    if (repetition > 1) return Math.max(0, this.#looks.length - 1 - (suite.repetitions - repetition))
    const rank = ranks.get(task) ?? ranks.size - 1
    return this.#looks.findIndex(({ tasks }) => rank < tasks)
  }
}
