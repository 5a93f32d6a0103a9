import { tQuantile } from './distributions.ts'
import { LEVEL } from './estimates.ts'
import { meanOf, type Rewards, sampleOf, varianceFloor } from './rewards.ts'

/** That of a fair coin. */
export const WORST_VARIANCE = 0.25
/** The chance with which a "detectable" effect is found. */
export const POWER = 0.8
/** The assumed spread of a treatment's true effects over tasks. */
const TAU = 0.15

export interface Size {
  tasks: number
  repetitions: number
  /** The mean variance of a task's rewards. */
  variance: number
}

/** The smallest effect on tasks like these that a study finds four times in five. Null with a single task. */
export function studyPower({ tasks, repetitions, variance }: Size): number | null {
  if (tasks < 2) return null
  const spread = Math.max((TAU ** 2 + (2 * variance) / repetitions) / tasks, varianceFloor(tasks * repetitions))
  return (tQuantile((1 + LEVEL) / 2, tasks - 1) + tQuantile(POWER, tasks - 1)) * Math.sqrt(spread)
}

/** Null if no task has two valid trials. */
export function withinTaskVariance(rewards: Rewards): number | null {
  const variances = rewards.map(sampleOf).flatMap(({ n, variance }) => (n > 1 ? [variance] : []))
  return variances.length > 0 ? meanOf(variances) : null
}
