import type { Spending } from '../contracts/gate.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { PlannedTrial } from './run-folder.ts'
import { totalTokens } from './spend.ts'

/** The reward that statistics may use: that of a valid trial with no person's help, and from 0 to 1 whatever wrote it. */
export function rewardOf(record: TrialRecord | null): number | null {
  const reward = record?.evaluation.valid && !record.isolation.intervened ? record.evaluation.reward : null
  return typeof reward === 'number' && reward >= 0 && reward <= 1 ? reward : null
}

/** The one fact that best says why a trial ended. */
export function endingOf({ record, skipped, started }: PlannedTrial): string {
  if (!record) return skipped ? 'skipped by the early stop' : started ? 'cut off' : 'not run'
  const { host_truncation, task_termination, model_completion } = record.outcome
  if (record.evaluation.invalid_reason) return `invalid: ${record.evaluation.invalid_reason.code}`
  if (host_truncation) return `limit: ${host_truncation}`
  if (task_termination) return `${record.task.kind === 'world' ? 'world' : 'user'}: ${task_termination}`
  return model_completion === 'end_turn' ? 'finished' : (model_completion ?? 'crashed')
}

/** The agent's time and the verifier's. */
export function secondsOf({ timing }: TrialRecord): number {
  return (timing.agent_seconds ?? 0) + (timing.verifier_seconds ?? 0)
}

/** What the agent would have spent with every call live. */
export function spendingOf(record: TrialRecord): Spending {
  const { usage, replay, timing } = record
  const cost_usd = usage.cost_usd === null ? null : Math.max(0, usage.cost_usd - (replay?.cold_cache_usd ?? 0))
  return { cost_usd, tokens: tokensOf(record), time: timing.agent_seconds }
}

export function tokensOf({ usage }: Pick<TrialRecord, 'usage'>): number | null {
  return usage.input_tokens === null ? null : totalTokens(usage)
}

/** A call that was replayed has a price, and was not paid for. */
export function paidFor({ paid_usd, cost_usd }: TrialRecord['usage']): number | null {
  return paid_usd === undefined ? cost_usd : paid_usd
}
