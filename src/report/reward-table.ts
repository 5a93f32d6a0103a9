import type { Rewards } from '../analysis/rewards.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'

export interface ArmKey {
  agent: string
  treatment: string
}

export interface TrialKey extends ArmKey {
  task: string
  repetition: number
}

/** Names hold no slash, so no two arms share one of these. */
export function armName({ agent, treatment }: ArmKey): string {
  return `${agent}/${treatment}`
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
