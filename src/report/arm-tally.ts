import { armMean, passK } from '../analysis/estimates.ts'
import type { Rewards } from '../analysis/rewards.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { ArmSummary } from '../contracts/summary.ts'
import { totalTokens } from '../evidence/spend.ts'

const USUAL_K = [1, 2, 3, 5, 10]

/** Sums up one arm's records without keeping them. */
export class ArmTally {
  readonly #counts = { planned: 0, valid: 0, invalid: 0, skipped: 0, not_run: 0 }
  readonly #flags = { benchmark_valid: 0, intervened: 0, output_faults: 0, children_aborted: 0 }
  readonly #endings = new Map<string, number>()
  readonly #skills = new Map<string, ArmSummary['skills'][number]>()
  #cost: number | null = 0
  #tokens: number | null = 0
  #seconds = 0

  add(record: TrialRecord | null, skipped: boolean): void {
    const ending = endingOf(record, skipped)
    this.#counts.planned++
    this.#counts[skipped ? 'skipped' : rewardOf(record) === null ? 'invalid' : 'valid']++
    this.#endings.set(ending, (this.#endings.get(ending) ?? 0) + 1)
    if (!record && !skipped) this.#counts.not_run++
    if (!record) return
    const { usage, timing, isolation, evaluation, outcome, treatment } = record
    this.#cost = this.#cost === null || usage.cost_usd === null ? null : this.#cost + usage.cost_usd
    this.#tokens = this.#tokens === null || usage.input_tokens === null ? null : this.#tokens + totalTokens(usage)
    this.#seconds += (timing.agent_seconds ?? 0) + (timing.verifier_seconds ?? 0)
    if (isolation.benchmark_valid) this.#flags.benchmark_valid++
    if (isolation.intervened) this.#flags.intervened++
    if (evaluation.output_fault) this.#flags.output_faults++
    if (outcome.model_completion === 'children_aborted') this.#flags.children_aborted++
    for (const { name, read } of evaluation.valid ? treatment.skills : []) {
      const skill = this.#skills.get(name) ?? { name, offered: 0, read: 0, unknown: 0 }
      this.#skills.set(name, skill)
      skill.offered++
      if (read !== false) skill[read ? 'read' : 'unknown']++
    }
  }

  summary(rewards: Rewards, repetitions: number): Omit<ArmSummary, 'agent' | 'treatment'> {
    const { mean, interval } = armMean(rewards)
    const sizes = [...USUAL_K.filter((k) => k < repetitions), repetitions]
    const endings = [...this.#endings].map(([reason, trials]) => ({ reason, trials }))
    return {
      ...this.#counts,
      mean,
      interval,
      pass_k: sizes.flatMap((k) => passK(rewards, k) ?? []),
      cost_usd: this.#cost,
      tokens: this.#tokens,
      seconds: this.#seconds,
      endings: endings.sort((a, b) => b.trials - a.trials),
      skills: [...this.#skills.values()],
      ...this.#flags,
    }
  }
}

/** Null unless the record is valid and its reward is a number from 0 to 1, whatever wrote it. */
export function rewardOf(record: TrialRecord | null): number | null {
  const reward = record?.evaluation.valid ? record.evaluation.reward : null
  return typeof reward === 'number' && reward >= 0 && reward <= 1 ? reward : null
}

/** The one fact that best says why a trial ended. */
export function endingOf(record: TrialRecord | null, skipped: boolean): string {
  if (!record) return skipped ? 'skipped by the early stop' : 'not run'
  const { host_truncation, task_termination, model_completion, exit_code } = record.outcome
  if (record.evaluation.invalid_reason) return `invalid: ${record.evaluation.invalid_reason.code}`
  if (host_truncation) return `limit: ${host_truncation}`
  if (task_termination) return `world: ${task_termination}`
  if (model_completion && model_completion !== 'end_turn') return model_completion
  return model_completion || exit_code === 0 ? 'finished' : 'crashed'
}
