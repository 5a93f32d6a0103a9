import type { ReplayForecast } from '../results/forecast.ts'
import { formatCost, listSome, plural } from '../text/format.ts'
import { describeFreePass, differenceLines } from '../text/replay.ts'

/** What a plan says of a gate's recording. */
export function replayForecastLines({ arms, notices, free_pass }: ReplayForecast): string[] {
  if (arms.length === 0) return notices
  const lines = [
    `These arms replay the baseline's recording, so the figures above are for a change that touches every trial: ${listSome(arms)}.`,
    ...notices,
  ]
  if (!free_pass) return [...lines, '"aec plan --free-pass" gives the bill for this change, and pays for nothing.']
  const { bill, differences } = free_pass
  const cost = bill?.cost_usd === null ? 'at an unknown cost' : `for about ${formatCost(bill?.cost_usd ?? 0)}`
  const outcome = bill
    ? `That does not settle the gate. The run would pay for up to ${plural(bill.trials, 'trial')}, ${cost}.`
    : 'That settles the gate, so the run would pay for nothing.'
  return [...lines, `Free pass: ${describeFreePass(free_pass)} ${outcome}`, ...differenceLines(differences)]
}
