import type { Estimate, Interval, PassK, TagEstimate } from '../contracts/summary.ts'
import { tQuantile } from './distributions.ts'
import { clip, meanOf, type Rewards, sampleOf } from './rewards.ts'

export const LEVEL = 0.95

/** The mean of the tasks' means. A 0 and a 1 join them for the interval, which keeps its coverage near the edges. */
export function armMean(rewards: Rewards, level: number = LEVEL): TagEstimate {
  const means = rewards.map(sampleOf).flatMap(({ n, mean }) => (n > 0 ? [mean] : []))
  if (means.length === 0) return { tasks: 0, mean: null, interval: null }
  return { tasks: means.length, mean: meanOf(means), interval: clip(tInterval([...means, 0, 1], level), 0) }
}

/** From the means of one task or more. Those that all lie in [0, 1] are treated as rewards; others have no known bounds. */
export function metricMean(means: number[]): Estimate {
  if (means.every((mean) => mean >= 0 && mean <= 1)) {
    const { mean, interval } = armMean(means.map((mean) => [mean]))
    return { mean, interval }
  }
  // Scaled by a power of two, which loses nothing, so that no sum or square overflows.
  const largest = means.reduce((most, mean) => Math.max(most, Math.abs(mean)), 0)
  const scale = 2 ** Math.min(1023, Math.max(0, Math.floor(Math.log2(largest))))
  const scaled = means.map((mean) => mean / scale)
  const [lower, upper] = means.length > 1 ? tInterval(scaled, LEVEL) : [NaN, NaN]
  const interval: Interval = [lower * scale, upper * scale]
  return { mean: meanOf(scaled) * scale, interval: interval.every(Number.isFinite) ? interval : null }
}

function tInterval(values: number[], level: number): Interval {
  const { n, mean, variance } = sampleOf(values)
  const half = tQuantile((1 + level) / 2, n - 1) * Math.sqrt(variance / n)
  return [mean - half, mean + half]
}

/** The chances that any, and that all, of k trials pass. Null if no task has k valid trials. */
export function passK(rewards: Rewards, k: number, threshold = 1): PassK | null {
  const tasks = rewards
    .map((task) => task.filter((reward) => reward !== null))
    .filter((valid) => valid.length >= k)
    .map((valid) => ({ n: valid.length, passed: valid.filter((reward) => reward >= threshold).length }))
  if (tasks.length === 0) return null
  return {
    k,
    tasks: tasks.length,
    pass_at_k: meanOf(tasks.map(({ n, passed }) => 1 - allDrawnFrom(n - passed, n, k))),
    pass_hat_k: meanOf(tasks.map(({ n, passed }) => allDrawnFrom(passed, n, k))),
  }
}

/** C(part, k) / C(whole, k), as a product that cannot overflow. */
function allDrawnFrom(part: number, whole: number, k: number): number {
  let chance = 1
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, part - drawn) / (whole - drawn)
  return chance
}
