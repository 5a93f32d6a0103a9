import type { FreeTrial } from '../contracts/gate.ts'
import type { Cell } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { rewardOf, spendingOf } from '../evidence/trial-facts.ts'

const MAX_FAULT_LENGTH = 500

/** What the gate keeps of a trial of the free pass. */
export function freeTrialOf({ limits, steps }: Cell, record: TrialRecord): FreeTrial {
  const reward = rewardOf(record)
  const { baseline_calls: calls = 0, saved_usd = 0, difference } = record.replay ?? {}
  // A task with steps has its time limit for each of them.
  const time = limits.time === undefined ? null : limits.time * (steps?.list.length ?? 1)
  const most = { cost_usd: limits.cost_usd ?? null, tokens: limits.tokens ?? null, time }
  const reason = record.evaluation.invalid_reason
  const missed = reason?.code === 'needs_live_call'
  const fault = reason && !missed && `${reason.code}: ${reason.message}`.slice(0, MAX_FAULT_LENGTH)
  return {
    reward,
    missed,
    calls,
    saved_usd,
    ...(reward === null ? most : spendingOf(record)),
    ...(difference && { difference }),
    ...(fault && { fault }),
  }
}
