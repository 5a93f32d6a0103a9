// The looks of an arm that replays its baseline. Each of its trials is paired with the one whose calls it replays.

import { normalQuantile, tQuantile } from '../analysis/distributions.ts'
import { draw } from '../analysis/draw.ts'
import { meanOf, sampleOf, varianceFloor } from '../analysis/rewards.ts'
import type { GateSettings } from '../contracts/gate.ts'
import type { Pairs, Placing } from './pairs.ts'
import { decide, type Finding } from './sequential-test.ts'

const QUARTERS = 4
/** The free pass and the four quarters. */
const LOOKS = QUARTERS + 1

export type PairedLook = Pick<Finding, 'alpha' | 'trials'>

/** The looks of the paid pass. A single one is held to the level of a last one, since another run may have made the free pass. */
export function pairedLooks(trials: number, alpha: number, isSequential: boolean): PairedLook[] {
  if (!isSequential) return [{ trials, alpha: alpha / 2 }]
  const counts = Array.from({ length: QUARTERS }, (_, index) => Math.ceil((trials * (index + 1)) / QUARTERS))
  return [...new Set(counts)].map((count) => ({ trials: count, alpha: alpha / (count < trials ? LOOKS : 2) }))
}

/** The order in which trials run: in rounds, each in a seeded order of its own. It knows nothing of the free pass. */
export function runPlaces(tasks: string[], repetitions: number): Placing {
  const rounds = Array.from({ length: repetitions }, (_, round) => {
    const drawn = tasks.map((task, rank) => ({ rank, lot: draw(round + 1, task) })).sort((a, b) => a.lot - b.lot)
    const places: number[] = []
    for (const [place, { rank }] of drawn.entries()) places[rank] = round * tasks.length + place
    return places
  })
  return (rank, repetition) => rounds[repetition - 1]?.[rank] as number
}

/**
 * Look 0. A trial that left its recording, or is invalid, is taken to score 0. So the effect is a lower bound, which can
 * pass and can never show a regression.
 */
export function judgeFreePass(
  pairs: Pairs,
  invalidShare: number,
  { margin, alpha, max_invalid }: GateSettings,
): Finding {
  const n = pairs.size
  const { mean, se } = atWorst(pairs, n)
  const lower = mean + normalQuantile(alpha / LOOKS) * se
  const passes = lower > -margin && invalidShare <= max_invalid
  return {
    verdict: passes ? 'pass' : 'inconclusive',
    reason: passes ? null : 'noise',
    alpha: alpha / LOOKS,
    trials: n,
    pairing: { pairs: [], effect: mean, trials: n },
    se,
    bounds: [Math.max(-1, lower), 1],
    invalid: { baseline: 0, candidate: invalidShare },
  }
}

/** A look of the paid pass. `shared` is the number of comparisons. */
export function judgePairs(
  pairs: Pairs,
  look: PairedLook,
  { margin, max_invalid }: GateSettings,
  shared: number,
): Finding {
  const { old, fresh } = pairs.known('reward', look.trials)
  const { n, mean, variance } = sampleOf(fresh.map((reward, index) => reward - (old[index] as number)))
  const invalid = { baseline: 0, candidate: (look.trials - n) / look.trials }
  const pairing = n > 0 ? { pairs: [], effect: mean, trials: n } : null
  const quantile = (p: number): number => tQuantile(p, Math.max(1, n - 1))
  // The share of invalid trials is itself a matter of luck, and so is part of the noise.
  const worst = atWorst(pairs, look.trials)
  // Where losses are few and large, a lucky sample also looks less noisy than it is. This is Edgeworth's first term for that.
  const forSkew = (Math.min(0, worst.skew) * (2 * quantile(look.alpha) ** 2 + 1)) / (6 * look.trials)
  const least = worst.mean + quantile(look.alpha) * worst.se + forSkew
  const estimate = pairing && { effect: mean, se: Math.sqrt(variance / n + varianceFloor(n)), quantile, least }
  return decide({ ...look, pairing, invalid }, estimate, { margin, maxInvalid: max_invalid, shared })
}

/** The effect on the first `count` pairs if each trial that has no reward scored 0. `skew` is the third moment over the second. */
function atWorst(pairs: Pairs, count: number): { mean: number; se: number; skew: number } {
  const changes = Array.from(
    { length: count },
    (_, place) => (pairs.get('fresh', place, 'reward') || 0) - pairs.get('old', place, 'reward'),
  )
  const { mean, variance } = sampleOf(changes)
  const skew = variance > 0 ? meanOf(changes.map((change) => (change - mean) ** 3)) / variance : 0
  return { mean, se: Math.sqrt(variance / count + varianceFloor(count)), skew }
}
