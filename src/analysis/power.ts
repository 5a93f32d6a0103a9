import { normalQuantile, tQuantile } from './distributions.ts'
import { LEVEL } from './estimates.ts'
import { planLooks } from './looks.ts'
import { meanOf, type Rewards, sampleOf, varianceFloor } from './rewards.ts'

export const MAX_REPETITIONS = 100
/** That of a fair coin. */
export const WORST_VARIANCE = 0.25
const POWER = 0.8
/** The assumed spread of a treatment's true effects over tasks. */
const TAU = 0.15

export interface Size {
  tasks: number
  repetitions: number
  /** The mean variance of a task's rewards. */
  variance: number
}

export interface GateSize extends Size {
  margin: number
  alpha: number
  earlyStop: boolean
  /** Of a stored baseline. By default, as many as the candidate has. */
  baselineRepetitions?: number
}

/** The smallest drop that a gate finds four times in five, and the repetitions that bring it within the margin. */
export function gatePower(size: GateSize): { drop: number; repetitionsNeeded: number | null } {
  const enough = Array.from({ length: MAX_REPETITIONS }, (_, index) => index + 1).find(
    (repetitions) => detectableDrop({ ...size, repetitions }) <= size.margin,
  )
  return { drop: detectableDrop(size), repetitionsNeeded: enough ?? null }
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

function detectableDrop(size: GateSize): number {
  const { tasks, repetitions, variance, alpha, earlyStop, baselineRepetitions = repetitions } = size
  const last = planLooks(tasks, repetitions, alpha, earlyStop).at(-1)?.alpha ?? alpha
  const noise = (variance * (1 / repetitions + 1 / baselineRepetitions)) / tasks
  const floor = varianceFloor(tasks * Math.min(repetitions, baselineRepetitions))
  return (normalQuantile(POWER) - normalQuantile(last)) * Math.sqrt(noise + floor)
}
