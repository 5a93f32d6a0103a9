import type { Estimate } from '../contracts/summary.ts'
import { holm, onTasksLikeThese } from './effects.ts'
import { LEVEL } from './estimates.ts'
import { meanOf, pairSamples, type Rewards, sampleOf } from './rewards.ts'

/** One arm's reward minus another's. */
export interface Gap extends Estimate {
  /** True if it is shown on tasks like these, with all the pairs adjusted together. */
  isClear: boolean
}

/** Each arm against each, paired by task: `gaps[a][b]` is a minus b. */
export function pairwiseGaps(arms: Rewards[]): Gap[][] {
  const samples = arms.map((rewards) => rewards.map(sampleOf))
  const pairs = samples.flatMap((first, a) =>
    samples.slice(0, a).map((second, b) => {
      const pairing = pairSamples(second, first)
      return { a, b, mean: pairing?.effect ?? null, test: pairing && onTasksLikeThese(pairing) }
    }),
  )
  const adjusted = holm(pairs.map(({ test }) => test?.p ?? null))
  const gaps = arms.map(() => arms.map((): Gap => ({ mean: 0, interval: null, isClear: false })))
  for (const [index, { a, b, mean, test }] of pairs.entries()) {
    const isClear = (adjusted[index] ?? 1) < 1 - LEVEL
    const interval = test?.interval ?? null
    gaps[a]?.splice(b, 1, { mean, interval, isClear })
    gaps[b]?.splice(a, 1, { mean: mean && -mean, interval: interval && [-interval[1], -interval[0]], isClear })
  }
  return gaps
}

/** An arm's mean gap to all the arms. Unlike its own mean, it gains nothing from hard tasks that were invalid. */
export function strengthOf(gaps: Gap[]): number {
  return meanOf(gaps.flatMap(({ mean }) => mean ?? []))
}
