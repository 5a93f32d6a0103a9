import type { FreeTrial } from '../contracts/gate.ts'
import { BASELINE_TRAJECTORY } from '../contracts/replay.ts'
import type { Bill, ReplaySummary } from '../contracts/summary.ts'
import { trialPath } from '../evidence/trial-id.ts'
import { formatCost, plural } from '../text/format.ts'
import { describeFreePass, describePayment, differenceLines } from '../text/replay.ts'
import { groupDifferences, summariseFreePass } from './replay-account.ts'

const MAX_LEADS = 3

/** What was replayed, paid and saved, and where the change bites. */
export function replayLines(summary: ReplaySummary): string[] {
  const { free_pass, differences, leads } = summary
  const lines = [free_pass && `Free pass: ${describeFreePass(free_pass)}`, describePayment(summary)].filter(
    (line) => line !== null,
  )
  const ways = leads.slice(0, MAX_LEADS).map(({ task, trial, difference }) => {
    const cause = difference ? `call ${difference.call} differs in ${difference.where}` : 'no call differs'
    return `${task} fell in ${trialPath(trial)}, where ${cause}. Its ${BASELINE_TRAJECTORY} has the baseline's trial.`
  })
  return [...lines, ...differenceLines(differences), ...ways]
}

/** Why a gate fails as `needs-key`. */
export function describeBill({ trials, cost_usd }: Bill, key: string | null | undefined): string {
  const cost = cost_usd === null ? 'at an unknown cost' : `for about ${formatCost(cost_usd)}`
  const need =
    trials > 0
      ? `Up to ${plural(trials, 'trial')} would make live calls, ${cost}.`
      : 'The paid pass may need live calls.'
  return `the recording does not settle it. ${need} ${key ? `Run it where ${key} is set.` : "Run it with the provider's key."}`
}

/** How a baseline that has just been recorded replays. */
export function describeCheck(trials: Record<string, FreeTrial>): string[] {
  const all = Object.entries(trials)
  const groups = groupDifferences(
    new Map(all.flatMap(([id, { difference }]) => (difference ? [[id, difference]] : []))),
  )
  const advice =
    groups.length > 0
      ? ' Those that left it cost power, and often money, in every run, unless you remove what varies or add it to "gate.masks".'
      : ''
  return [
    `Replayed once, for nothing: ${describeFreePass(summariseFreePass(trials))}${advice}`,
    ...differenceLines(groups),
  ]
}
