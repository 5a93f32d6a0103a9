import { normalQuantile } from '../analysis/distributions.ts'
import { POWER, type Size } from '../analysis/power.ts'
import { varianceFloor } from '../analysis/rewards.ts'
import { MAX_REPETITIONS } from '../contracts/gate.ts'
import { planLooks } from './looks.ts'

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

function detectableDrop(size: GateSize): number {
  const { tasks, repetitions, variance, alpha, earlyStop, baselineRepetitions = repetitions } = size
  const last = planLooks(tasks, repetitions, alpha, earlyStop).at(-1)?.alpha ?? alpha
  const noise = (variance * (1 / repetitions + 1 / baselineRepetitions)) / tasks
  const floor = varianceFloor(tasks * Math.min(repetitions, baselineRepetitions))
  return (normalQuantile(POWER) - normalQuantile(last)) * Math.sqrt(noise + floor)
}
