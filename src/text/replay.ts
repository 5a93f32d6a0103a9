import type { DifferenceGroup, FreePassSummary } from '../contracts/summary.ts'
import { plural } from './format.ts'

const MAX_GROUPS = 5

export function describeFreePass({ trials, matched, missed, invalid, fault }: FreePassSummary): string {
  const left = missed > 0 ? `, and ${missed} left the recording` : ''
  const faults = invalid > 0 ? ` Invalid: ${invalid}${fault ? `, as with ${JSON.stringify(fault)}` : ''}.` : ''
  return `${matched} of ${plural(trials, 'trial')} replayed whole${left}.${faults}`
}

/** Where most trials left their recording, each with the old text and the new. */
export function differenceLines(groups: DifferenceGroup[]): string[] {
  return groups
    .slice(0, MAX_GROUPS)
    .flatMap(({ trials, where, before, after, trial, call }) => [
      `${plural(trials, 'trial')} ${trials === 1 ? 'differs' : 'differ'} first in ${where}, as in call ${call} of ${trial}${(before ?? after) === null ? '.' : ':'}`,
      ...(before === null ? [] : [`  - ${JSON.stringify(before)}`]),
      ...(after === null ? [] : [`  + ${JSON.stringify(after)}`]),
    ])
}
