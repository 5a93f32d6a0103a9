import type { Rewards } from '../analysis/rewards.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { armName } from './trial-id.ts'

export interface TrialKey {
  agent: string
  treatment: string
  task: string
  repetition: number
}

/** A suite's rewards, all null at first. */
export class RewardTable {
  readonly #arms: Map<string, Map<string, Rewards[number]>>

  constructor({ arms, tasks, repetitions }: SuiteManifest) {
    this.#arms = new Map(
      arms.map((arm) => [armName(arm), new Map(tasks.map(({ id }) => [id, Array(repetitions).fill(null)]))]),
    )
  }

  set(trial: TrialKey, reward: number | null): void {
    const row = this.#arms.get(armName(trial))?.get(trial.task)
    if (row) row[trial.repetition - 1] = reward
  }

  /** The table's own rows, so that later rewards show in them. */
  of(arm: string, tasks: string[]): Rewards {
    return tasks.map((task) => this.#arms.get(arm)?.get(task) ?? [])
  }
}
