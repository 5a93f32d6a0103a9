import type { Interval, TaskMove } from '../contracts/summary.ts'
import { normalCdf, normalQuantile, tCdf, tQuantile } from './distributions.ts'
import { LEVEL } from './estimates.ts'
import { clip, type Pairing, rerunError, sampleOf, varianceFloor } from './rewards.ts'

const MAX_MOVES = 5
const ROUNDING = 1e-9

export interface Test {
  interval: Interval
  p: number
}

/** A paired t test with the tasks as the sample. Null with a single task. */
export function onTasksLikeThese(
  { pairs, effect, trials }: Pairing,
  level: number = LEVEL,
): (Test & { se: number; floored: boolean }) | null {
  const tasks = pairs.length
  if (tasks < 2) return null
  // Repetitions that never differ are no further evidence about other tasks.
  const varies = pairs.some(({ from, to }) => from.variance > 0 || to.variance > 0)
  const floor = varianceFloor(varies ? trials : tasks)
  const spread = sampleOf(pairs.map(({ from, to }) => to.mean - from.mean)).variance / tasks
  const se = Math.sqrt(Math.max(spread, floor))
  const half = tQuantile((1 + level) / 2, tasks - 1) * se
  const p = effect === 0 ? 1 : Math.min(1, 2 * tCdf(-Math.abs(effect) / se, tasks - 1))
  return { se, floored: floor > spread, interval: clip([effect - half, effect + half], -1), p }
}

/** The gate's question, asked two-sided. */
export function onTheseTasks(pairing: Pairing): Test {
  const { effect } = pairing
  const se = rerunError(pairing)
  const half = normalQuantile((1 + LEVEL) / 2) * se
  return { interval: clip([effect - half, effect + half], -1), p: Math.min(1, 2 * normalCdf(-Math.abs(effect) / se)) }
}

/** Holm's adjustment. Tests that could not be made stay null, and do not count. */
export function holm(values: (number | null)[]): (number | null)[] {
  const ranked = values.flatMap((p, index) => (p === null ? [] : [{ p, index }])).sort((a, b) => a.p - b.p)
  const adjusted = [...values]
  let highest = 0
  for (const [rank, { p, index }] of ranked.entries()) {
    highest = Math.max(highest, Math.min(1, p * (ranked.length - rank)))
    adjusted[index] = highest
  }
  return adjusted
}

/** The few tasks whose change has the greatest positive size. */
export function movedMost(pairing: Pairing | null, tasks: string[], sizeOf: (change: number) => number): TaskMove[] {
  const size = ({ from, to }: TaskMove): number => sizeOf(to - from)
  return (pairing?.pairs ?? [])
    .map(({ index, from, to }) => ({ task: tasks[index] as string, from: from.mean, to: to.mean }))
    .filter((move) => size(move) > ROUNDING)
    .sort((a, b) => size(b) - size(a) || (a.task < b.task ? -1 : 1))
    .slice(0, MAX_MOVES)
}

/** How many tasks have a change of positive size. */
export function countMoved(pairing: Pairing | null, sizeOf: (change: number) => number): number {
  return pairing?.pairs.filter(({ from, to }) => sizeOf(to.mean - from.mean) > ROUNDING).length ?? 0
}

export function unpaired(pairing: Pairing | null, tasks: string[]): string[] {
  const paired = new Set(pairing?.pairs.map(({ index }) => index))
  return tasks.filter((_, index) => !paired.has(index)).sort()
}
