import type { Rewards } from '../analysis/rewards.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { GateSummary, SuiteSummary } from '../contracts/summary.ts'
import { RewardTable } from '../evidence/reward-table.ts'
import type { PlannedTrial } from '../evidence/run-folder.ts'
import { rewardOf } from '../evidence/trial-facts.ts'
import { armName } from '../evidence/trial-id.ts'
import { ArmTally } from './arm-tally.ts'
import { type Contrast, studyEffects } from './study.ts'

/** Sums up one suite's trials, keeping a number for each and no record. */
export class SuiteTally {
  readonly rewards: RewardTable
  readonly #suite: SuiteManifest
  readonly #arms: Map<string, ArmTally>

  constructor(suite: SuiteManifest) {
    this.#suite = suite
    this.#arms = new Map(suite.arms.map((arm) => [armName(arm), new ArmTally()]))
    this.rewards = new RewardTable(suite)
  }

  add(trial: PlannedTrial): void {
    this.#arms.get(armName(trial))?.add(trial)
    this.rewards.set(trial, rewardOf(trial.record))
  }

  summary(gate: GateSummary | null): SuiteSummary {
    const { name, isolation, repetitions } = this.#suite
    const tasks = this.#suite.tasks.map(({ id }) => id)
    const rewardsOf = (arm: { agent: string; treatment: string }): Rewards => this.rewards.of(armName(arm), tasks)
    const arms = this.#suite.arms.map(({ agent, treatment, harness, model }) => {
      const tally = this.#arms.get(armName({ agent, treatment })) as ArmTally
      return { agent, treatment, harness, model, ...tally.summary(rewardsOf({ agent, treatment }), repetitions) }
    })
    const contrasts = arms.flatMap((arm): Contrast[] => {
      const { agent, treatment } = arm
      const control = arms.find((other) => other.agent === agent) ?? arm
      if (control === arm) return []
      const label = `For ${agent}, ${treatment}`
      return [
        { agent, treatment, control: control.treatment, label, tasks, from: rewardsOf(control), to: rewardsOf(arm) },
      ]
    })
    return {
      name,
      isolation,
      benchmark_valid: arms.some(({ valid }) => valid > 0) && arms.every((arm) => arm.benchmark_valid === arm.valid),
      tasks: tasks.length,
      repetitions,
      stopped_early: arms.some(({ skipped }) => skipped > 0),
      arms,
      effects: studyEffects(contrasts),
      gate,
    }
  }
}
