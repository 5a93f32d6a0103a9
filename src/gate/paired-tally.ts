import { pairTasks } from '../analysis/rewards.ts'
import { type FreeTrial, MEASURES } from '../contracts/gate.ts'
import type { TrialKey } from '../evidence/reward-table.ts'
import { armName } from '../evidence/trial-id.ts'
import type { ArmResult, ArmTest, Setting } from './arm-test.ts'
import { judgeFreePass, judgePairs, type PairedLook, pairedLooks } from './paired-test.ts'
import { type Figures, type Pairs, type Placing, pairsOf } from './pairs.ts'
import type { Finding } from './sequential-test.ts'
import { type Ratios, ratiosOf, withSpend } from './spend-test.ts'
import type { Match } from './terms.ts'

/** The test for one arm that replays its baseline: look 0 on the free pass, and then the looks of the paid pass. */
export class PairedTally implements ArmTest {
  readonly arms: string[]
  taken = 0
  readonly #setting: Setting
  readonly #match: Match
  readonly #placeOf: Placing
  readonly #looks: PairedLook[]
  /** Of the trials that each look is the first to see. */
  readonly #awaited: number[]
  #pairs: Pairs
  #finding: Finding | null = null
  #freeRatios: Ratios | null = null

  /** `free` gives the arm's trials in the free pass, if there was one. */
  constructor(
    setting: Setting,
    match: Match,
    placeOf: Placing,
    free: ((task: string, repetition: number) => FreeTrial) | null,
  ) {
    const { suite, settings } = setting
    this.arms = [armName(match.arm)]
    this.#setting = setting
    this.#match = match
    this.#placeOf = placeOf
    this.#pairs = this.#blankPairs()
    this.#looks = pairedLooks(this.#pairs.size, settings.alpha, suite.gate?.sequential ?? false)
    this.#awaited = this.#looks.map(({ trials }, index) => trials - (this.#looks[index - 1]?.trials ?? 0))
    if (free) this.#lookAtFreePass(free)
  }

  get looks(): number {
    return this.#looks.length
  }

  /** True if the free pass has settled it. */
  get isFree(): boolean {
    return this.#freeRatios !== null
  }

  get awaited(): number {
    return this.#isSettled ? 0 : this.#awaited.reduce((sum, count) => sum + count, 0)
  }

  get invalidShare(): number {
    return this.#finding?.invalid.candidate ?? 0
  }

  get hasRegression(): boolean {
    return this.#finding?.verdict === 'regression'
  }

  add(trial: TrialKey, figures: Figures): void {
    const place = this.#placeOfTrial(trial)
    if (place === undefined || this.isFree) return
    const { settings, shared } = this.#setting
    this.#pairs.set('fresh', place, figures)
    ;(this.#awaited[this.#looks.findIndex(({ trials }) => place < trials)] as number)--
    while (!this.#isSettled && this.#awaited[this.taken] === 0) {
      const finding = judgePairs(this.#pairs, this.#looks[this.taken++] as PairedLook, settings, shared)
      this.#finding = settings.max_increase ? withSpend(finding, this.#ratios(this.#pairs, finding)) : finding
    }
  }

  hasSeen(trial: TrialKey): boolean {
    return (this.#placeOfTrial(trial) ?? Infinity) < (this.#looks[this.taken - 1]?.trials ?? 0)
  }

  results(): ArmResult[] {
    const finding = this.#finding
    if (!finding) return []
    const { tasks, suite } = this.#setting
    const seen = tasks
      .map((task, rank) => {
        const places = Array.from({ length: suite.repetitions }, (_, index) => this.#placeOf(rank, index + 1))
        return { task, places: places.filter((place) => place < finding.trials) }
      })
      .filter(({ places }) => places.length > 0)
    const isScored = (place: number): boolean => !Number.isNaN(this.#pairs.get('fresh', place, 'reward'))
    const rewards = (side: 'old' | 'fresh'): number[][] =>
      seen.map(({ places }) => places.filter(isScored).map((place) => this.#pairs.get(side, place, 'reward')))
    const pairing = finding.pairing && {
      ...finding.pairing,
      pairs: pairTasks(rewards('old'), rewards('fresh'))?.pairs ?? [],
    }
    const ratios = this.#freeRatios ?? this.#ratios(this.#pairs, finding)
    return [{ match: this.#match, finding: { ...finding, pairing }, ratios, tasks: seen.map(({ task }) => task) }]
  }

  get #isSettled(): boolean {
    return this.taken === this.looks || (this.#finding?.verdict ?? 'inconclusive') !== 'inconclusive'
  }

  /** Unless it passes, the free pass is discarded. To keep its matches would give bad luck a second chance. */
  #lookAtFreePass(free: (task: string, repetition: number) => FreeTrial): void {
    const { tasks, suite, settings } = this.#setting
    const [matched, charged] = [this.#blankPairs(), this.#blankPairs()]
    let invalid = 0
    for (const [rank, task] of tasks.entries()) {
      for (let repetition = 1; repetition <= suite.repetitions; repetition++) {
        const trial = free(task, repetition)
        const place = this.#placeOf(rank, repetition)
        charged.set('fresh', place, { ...trial, reward: trial.reward ?? 0 })
        if (trial.reward !== null) matched.set('fresh', place, trial)
        else if (!trial.missed) invalid++
      }
    }
    const finding = judgeFreePass(matched, invalid / matched.size, settings)
    if (finding.verdict !== 'pass') return
    // A trial that did not finish could have spent anything up to its limit.
    const worst = this.#ratios(charged, finding)
    const isBounded = MEASURES.every((measure) => !worst[measure]?.limit || worst[measure].trials === charged.size)
    if (!isBounded || withSpend(finding, worst).verdict !== 'pass') return
    this.#finding = finding
    this.#pairs = matched
    this.#freeRatios = this.#ratios(matched, finding)
  }

  #ratios(pairs: Pairs, finding: Finding): Ratios {
    return ratiosOf(pairs, finding, this.#setting.settings, this.#setting.shared)
  }

  #blankPairs(): Pairs {
    return pairsOf(this.#match, this.#setting.tasks.length, this.#setting.suite.repetitions, this.#placeOf)
  }

  #placeOfTrial({ task, repetition }: TrialKey): number | undefined {
    const rank = this.#setting.ranks.get(task)
    return rank === undefined ? undefined : this.#placeOf(rank, repetition)
  }
}
