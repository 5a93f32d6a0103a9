import { gatePower, MAX_REPETITIONS, WORST_VARIANCE, withinTaskVariance } from '../../analysis/power.ts'
import { meanOf, type Rewards } from '../../analysis/rewards.ts'
import type { GateSettings } from '../../contracts/gate.ts'
import type { SuiteManifest } from '../../contracts/manifest.ts'
import { plural } from '../format.ts'
import type { Basis } from './terms.ts'

export interface GatePower {
  /** The mean variance of a task's rewards; the worst case where that is not known. */
  variance: number
  detectable_drop: number
  /** Null if 100 would not do. */
  repetitions_needed: number | null
  /** The same, if the baseline is recorded again with as many. Null with no stored baseline. */
  repetitions_needed_with_new_baseline: number | null
}

/** What a gate can detect, given rewards that show how noisy its tasks are. */
export function powerOf(
  suite: SuiteManifest,
  { tasks, matches }: Basis,
  settings: GateSettings,
  sample: Rewards,
): GatePower {
  const variance = withinTaskVariance(sample) ?? WORST_VARIANCE
  const { margin, alpha, early_stop: earlyStop } = settings
  const size = { tasks: tasks.length, repetitions: suite.repetitions, variance, margin, alpha, earlyStop }
  const stored = matches.flatMap(({ stored }) => stored ?? [])
  const baselineRepetitions = stored.length > 0 ? meanOf(stored.map(({ length }) => length)) : undefined
  const { drop, repetitionsNeeded } = gatePower({ ...size, baselineRepetitions })
  return {
    variance,
    detectable_drop: drop,
    repetitions_needed: repetitionsNeeded,
    repetitions_needed_with_new_baseline: baselineRepetitions ? gatePower(size).repetitionsNeeded : null,
  }
}

export function describePower(power: GatePower, { margin }: GateSettings): string {
  const { detectable_drop: drop, repetitions_needed: needed, repetitions_needed_with_new_baseline: afresh } = power
  const detects = `The smallest drop that this gate can detect is ${drop.toFixed(2)}${drop > 1 ? ', more than any score can fall' : ''}.`
  const again =
    afresh !== null &&
    afresh < (needed ?? Infinity) &&
    `${plural(afresh, 'repetition')} and a baseline recorded with as many`
  const ways = [needed !== null && plural(needed, 'repetition'), again].filter(Boolean).join(', or ')
  return `${detects} Its margin of ${margin} needs ${ways || `more tasks: ${MAX_REPETITIONS} repetitions would not do`}.`
}
