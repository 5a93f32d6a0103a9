import type { Interval } from '../contracts/summary.ts'

/** One arm's rewards, by task and then repetition. Null is an invalid trial. */
export type Rewards = (number | null)[][]

/** The valid trials of one task in one arm. */
export interface Sample {
  n: number
  mean: number
  variance: number
}

/** Two arms on the tasks where both have a valid trial. */
export interface Pairing {
  pairs: { index: number; from: Sample; to: Sample }[]
  effect: number
  /** The effective number of trials: tasks times repetitions when none is missing. */
  trials: number
}

export function sampleOf(rewards: (number | null)[]): Sample {
  const valid = rewards.filter((reward) => reward !== null)
  const n = valid.length
  const mean = meanOf(valid)
  // Rounding in the mean must not make equal rewards look varied.
  const varies = valid.some((reward) => reward !== valid[0])
  return { n, mean, variance: varies ? sumOf(valid.map((reward) => (reward - mean) ** 2)) / (n - 1) : 0 }
}

/** Null if no task has a valid trial in both arms. */
export function pairTasks(from: Rewards, to: Rewards): Pairing | null {
  const pairs = from
    .map((rewards, index) => ({ index, from: sampleOf(rewards), to: sampleOf(to[index] ?? []) }))
    .filter(({ from, to }) => from.n > 0 && to.n > 0)
  if (pairs.length === 0) return null
  return {
    pairs,
    effect: meanOf(pairs.map(({ from, to }) => to.mean - from.mean)),
    trials: pairs.length ** 2 / sumOf(pairs.map(({ from, to }) => 1 / Math.min(from.n, to.n))),
  }
}

/** The standard error of the effect with the tasks fixed. */
export function rerunError({ pairs, trials }: Pairing): number {
  const variances = pairs.map(({ from, to }) =>
    from.n === 1 || to.n === 1 ? (to.mean - from.mean) ** 2 : from.variance / from.n + to.variance / to.n,
  )
  return Math.sqrt(sumOf(variances) / pairs.length ** 2 + varianceFloor(trials))
}

/** N identical results rule out a change of about 3/N and no less. */
export function varianceFloor(trials: number): number {
  return 3 / trials ** 2
}

export function scoresAnywhere(rewards: Rewards): boolean {
  return rewards.some((task) => task.some((reward) => reward !== null && reward > 0))
}

export function clip([lower, upper]: Interval, least: number): Interval {
  return [Math.min(1, Math.max(least, lower)), Math.min(1, Math.max(least, upper))]
}

export function sumOf(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0)
}

export function meanOf(values: number[]): number {
  return sumOf(values) / values.length
}
