import type { Interval, PassK } from '../contracts/summary.ts'
import { tQuantile } from './distributions.ts'
import { clip, meanOf, type Rewards, sampleOf } from './rewards.ts'

export const LEVEL = 0.95

/** The mean of the tasks' means. A 0 and a 1 join them for the interval, which keeps its coverage near the edges. */
export function armMean(
  rewards: Rewards,
  level: number = LEVEL,
): { tasks: number; mean: number | null; interval: Interval | null } {
  const means = rewards.map(sampleOf).flatMap(({ n, mean }) => (n > 0 ? [mean] : []))
  if (means.length === 0) return { tasks: 0, mean: null, interval: null }
  const { n, mean, variance } = sampleOf([...means, 0, 1])
  const half = tQuantile((1 + level) / 2, n - 1) * Math.sqrt(variance / n)
  return { tasks: means.length, mean: meanOf(means), interval: clip([mean - half, mean + half], 0) }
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
