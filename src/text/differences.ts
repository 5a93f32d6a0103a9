import type { DifferenceGroup } from '../contracts/summary.ts'
import { plural } from './format.ts'

const MAX_GROUPS = 5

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
