import type { Rewards } from '../analysis/rewards.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { GateSummary, SuiteSummary } from '../contracts/summary.ts'
import type { Tags } from '../contracts/task.ts'
import { RewardTable } from '../evidence/reward-table.ts'
import type { PlannedTrial } from '../evidence/run-folder.ts'
import { rewardOf } from '../evidence/trial-facts.ts'
import { armName } from '../evidence/trial-id.ts'
import { ArmTally } from './arm-tally.ts'
import { groupByTag, rewardByTag } from './by-tag.ts'
import { rankArms } from './ranking.ts'
import { type Account, NO_ACCOUNT, spentOn, totalSpent } from './spent.ts'
import { type Contrast, studyEffects } from './study.ts'

/** Sums up one suite's trials, keeping a number for each and no record. */
export class SuiteTally {
  readonly rewards: RewardTable
  readonly #account: Account
  readonly #suite: SuiteManifest
  readonly #arms: Map<string, ArmTally>
  /** Of the tasks that have a planned trial, since a filter or a shard may have left others out. */
  readonly #tags = new Map<string, Tags>()

  constructor(suite: SuiteManifest, account: Account = NO_ACCOUNT) {
    this.#account = account
    this.#suite = suite
    this.#arms = new Map(suite.arms.map((arm) => [armName(arm), new ArmTally()]))
    this.rewards = new RewardTable(suite)
  }

  add(trial: PlannedTrial): void {
    this.#arms.get(armName(trial))?.add(trial)
    if (trial.tags) this.#tags.set(trial.task, trial.tags)
    this.rewards.set(trial, rewardOf(trial.record))
  }

  summary(gate: GateSummary | null): SuiteSummary {
    const account = this.#account
    const { name, isolation, repetitions } = this.#suite
    const tasks = this.#suite.tasks.map(({ id }) => id)
    const rewardsOf = (arm: { agent: string; treatment: string }): Rewards => this.rewards.of(armName(arm), tasks)
    const groups = groupByTag(tasks.map((task) => this.#tags.get(task)))
    const arms = this.#suite.arms.map(({ agent, treatment, harness, model }) => {
      const tally = this.#arms.get(armName({ agent, treatment })) as ArmTally
      const rewards = rewardsOf({ agent, treatment })
      const by_tag = rewardByTag(groups, rewards)
      const own = tally.summary(rewards, repetitions)
      const spent = spentOn(`${name}/${armName({ agent, treatment })}`, own.spent, own.not_run > 0, account)
      return { agent, treatment, harness, model, ...own, spent, by_tag }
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
      spent: spentOn(name, totalSpent(arms), false, account),
      arms,
      effects: studyEffects(contrasts),
      ranking: rankArms(arms, rewardsOf, gate?.margin),
      gate,
    }
  }
}
