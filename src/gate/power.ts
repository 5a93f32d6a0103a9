import { WORST_VARIANCE, withinTaskVariance } from '../analysis/power.ts'
import { meanOf, type Rewards } from '../analysis/rewards.ts'
import type { GatePower, GateSettings } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { gatePower } from './detectable-drop.ts'
import type { Basis } from './terms.ts'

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
