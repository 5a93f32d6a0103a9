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

/** Takes in a task's rewards a few at a time, so that a gate's many looks read each of them once. */
export class RunningSample {
  /** With the invalid trials. */
  seen = 0
  #n = 0
  #sum = 0
  // Welford's mean and sum of squares, under which equal rewards never look varied by rounding.
  #centre = 0
  #squares = 0

  /** Reads on from where it stopped, as far as `end`. */
  readTo(rewards: Rewards[number], end: number = rewards.length): Sample {
    for (; this.seen < Math.min(end, rewards.length); this.seen++) {
      const reward = rewards[this.seen] ?? null
      if (reward === null) continue
      const gap = reward - this.#centre
      this.#sum += reward
      this.#centre += gap / ++this.#n
      this.#squares += gap * (reward - this.#centre)
    }
    return { n: this.#n, mean: this.#sum / this.#n, variance: this.#n > 1 ? this.#squares / (this.#n - 1) : 0 }
  }
}

export function sampleOf(rewards: Rewards[number]): Sample {
  return new RunningSample().readTo(rewards)
}

/** Null if no task has a valid trial in both arms. */
export function pairTasks(from: Rewards, to: Rewards): Pairing | null {
  return pairSamples(from.map(sampleOf), to.map(sampleOf))
}

export function pairSamples(first: Sample[], second: Sample[]): Pairing | null {
  const pairs = first.flatMap((from, index) => {
    const to = second[index]
    return from.n > 0 && to && to.n > 0 ? [{ index, from, to }] : []
  })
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
