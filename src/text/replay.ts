import type { DifferenceGroup, FreePassSummary, ReplaySummary } from '../contracts/summary.ts'
import { formatCost, plural } from './format.ts'

const MAX_GROUPS = 5

export function describeFreePass({ trials, matched, missed, invalid, fault }: FreePassSummary): string {
  const left = missed > 0 ? `, and ${missed} left the recording` : ''
  const faults = invalid > 0 ? ` Invalid: ${invalid}${fault ? `, as with ${JSON.stringify(fault)}` : ''}.` : ''
  return `${matched} of ${plural(trials, 'trial')} replayed whole${left}.${faults}`
}

/** Null if no trial made a call. */
export function describePayment(summary: ReplaySummary): string | null {
  const { replayed_trials, paid_trials, replayed_calls, paid_usd, saved_usd } = summary
  if (replayed_calls + paid_trials === 0) return null
  const inDollars = (usd: number | null): string => (usd === null ? '' : ` (${formatCost(usd)})`)
  const paid = `Paid: ${plural(paid_trials, 'trial')}${inDollars(paid_usd)}.`
  return `Replayed: ${plural(replayed_trials, 'whole trial')}. ${paid} Saved: ${plural(replayed_calls, 'call')}${inDollars(saved_usd)}.`
}

export function describeGroup({ trials, where, trial, call }: DifferenceGroup): string {
  return `${plural(trials, 'trial')} ${trials === 1 ? 'differs' : 'differ'} first in ${where}, as in call ${call} of ${trial}`
}

/** Where most trials left their recording, each with the old text and the new. */
export function differenceLines(groups: DifferenceGroup[]): string[] {
  return groups.slice(0, MAX_GROUPS).flatMap((group) => {
    const { before, after } = group
    const texts = [
      before !== null && `  - ${JSON.stringify(before)}`,
      after !== null && `  + ${JSON.stringify(after)}`,
    ].filter((text) => text !== false)
    return [`${describeGroup(group)}${texts.length > 0 ? ':' : '.'}`, ...texts]
  })
}
