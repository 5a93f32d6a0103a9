import type { ArmSummary, Ranking } from '../contracts/summary.ts'
import { armName } from '../evidence/trial-id.ts'
import { formatChange, formatCost, formatEstimate, formatReward } from '../text/format.ts'

export const RANKING_HINT =
  'A rank counts the arms that are clearly better, paired by task and Holm-adjusted; "=" marks a shared one. No arm beats one on the frontier in both reward and cost.'

/** With its head. Rows are numbered, so that each can name its ties briefly. */
export function rankingTable(
  ranking: Ranking,
  arms: Pick<ArmSummary, 'agent' | 'treatment' | 'mean' | 'per_trial'>[],
): string[][] {
  const places = new Map(ranking.arms.map((arm, index) => [armName(arm), index]))
  const rows = ranking.arms.map(({ rank, ties, against_best, frontier, ...ranked }, index) => {
    const arm = arms.find((arm) => armName(arm) === armName(ranked))
    const isShared = ranking.arms.filter((other) => other.rank === rank).length > 1
    return [
      `${index + 1}. ${armName(ranked)}`,
      `${isShared ? '=' : ''}${rank}`,
      formatReward(arm?.mean ?? null),
      index === 0 ? 'best' : formatEstimate(against_best, formatChange),
      ties.length > 0 ? rangesOf(ties.map((name) => (places.get(name) ?? 0) + 1)) : 'none',
      formatCost(arm?.per_trial.cost_usd ?? null),
      frontier ? 'yes' : '',
    ]
  })
  return [['ranking', 'rank', 'mean', 'against the best', 'ties with', 'cost a trial', 'frontier'], ...rows]
}

/** Such as "1, 3-5", for numbers that rise. */
function rangesOf(numbers: number[]): string {
  const starts = numbers.filter((number) => !numbers.includes(number - 1))
  const ends = numbers.filter((number) => !numbers.includes(number + 1))
  return starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`)).join(', ')
}
