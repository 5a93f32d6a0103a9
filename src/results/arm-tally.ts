import { armMean, passK } from '../analysis/estimates.ts'
import type { Rewards } from '../analysis/rewards.ts'
import type { ArmSummary, Spent } from '../contracts/summary.ts'
import type { PlannedTrial } from '../evidence/run-folder.ts'
import { ServedTally } from '../evidence/served-tally.ts'
import { endingOf, paidFor, rewardOf, secondsOf, tokensOf } from '../evidence/trial-facts.ts'
import { addKnown } from './add-known.ts'
import { MetricTally } from './metric-tally.ts'

const USUAL_K = [1, 2, 3, 5, 10]

/** Sums up one arm's records without keeping them. */
export class ArmTally {
  readonly #counts = { planned: 0, valid: 0, invalid: 0, skipped: 0, not_run: 0 }
  readonly #flags = { benchmark_valid: 0, intervened: 0, output_faults: 0, children_aborted: 0 }
  readonly #endings = new Map<string, number>()
  readonly #reasons = new Map<string, ArmSummary['invalid_reasons'][number]>()
  readonly #skills = new Map<string, ArmSummary['skills'][number]>()
  readonly #metrics = new MetricTally()
  readonly #served = new ServedTally()
  readonly #paid: Spent = { usd: 0, evaluation_usd: 0, complete: true }
  #cost: number | null = 0
  #tokens: number | null = 0
  #seconds = 0
  readonly #ofValid = { cost: 0, priced: 0, seconds: 0 }

  add(trial: PlannedTrial): void {
    const { record, skipped } = trial
    const ending = endingOf(trial)
    const valid = rewardOf(record) !== null
    this.#counts.planned++
    this.#counts[skipped ? 'skipped' : valid ? 'valid' : 'invalid']++
    this.#endings.set(ending, (this.#endings.get(ending) ?? 0) + 1)
    if (!record && !skipped) this.#counts.not_run++
    if (!record) return
    const { usage, isolation, evaluation, outcome, treatment } = record
    this.#cost = addKnown(this.#cost, usage.cost_usd)
    for (const part of evaluation.usage ? [usage, evaluation.usage] : [usage]) {
      this.#paid.usd += paidFor(part) ?? 0
      this.#paid.complete &&= part.complete && paidFor(part) !== null
    }
    this.#paid.evaluation_usd += (evaluation.usage && paidFor(evaluation.usage)) ?? 0
    this.#tokens = addKnown(this.#tokens, tokensOf(record))
    this.#seconds += secondsOf(record)
    if (valid) {
      this.#metrics.add(trial.task, evaluation.metrics)
      this.#served.add(usage)
      this.#ofValid.seconds += secondsOf(record)
      this.#ofValid.cost += usage.cost_usd ?? 0
      if (usage.cost_usd !== null) this.#ofValid.priced++
    }
    const reason = evaluation.invalid_reason
    if (reason && !this.#reasons.has(reason.code)) this.#reasons.set(reason.code, reason)
    if (isolation.benchmark_valid) this.#flags.benchmark_valid++
    if (isolation.intervened) this.#flags.intervened++
    if (evaluation.output_fault) this.#flags.output_faults++
    if (outcome.model_completion === 'children_aborted') this.#flags.children_aborted++
    for (const { name, read } of valid ? treatment.skills : []) {
      const skill = this.#skills.get(name) ?? { name, offered: 0, read: 0, unknown: 0 }
      this.#skills.set(name, skill)
      skill.offered++
      if (read !== false) skill[read ? 'read' : 'unknown']++
    }
  }

  summary(
    rewards: Rewards,
    repetitions: number,
  ): Omit<ArmSummary, 'agent' | 'treatment' | 'harness' | 'model' | 'by_tag'> {
    const { mean, interval } = armMean(rewards)
    const sizes = [...USUAL_K.filter((k) => k < repetitions), repetitions]
    const { cost, priced, seconds } = this.#ofValid
    const { valid } = this.#counts
    const endings = [...this.#endings].map(([reason, trials]) => ({ reason, trials }))
    return {
      ...this.#counts,
      served_models: this.#served.list(),
      mean,
      interval,
      metrics: this.#metrics.summary(),
      pass_k: sizes.flatMap((k) => passK(rewards, k) ?? []),
      spent: this.#paid,
      cost_usd: this.#cost,
      tokens: this.#tokens,
      seconds: this.#seconds,
      per_trial: { cost_usd: priced > 0 ? cost / priced : null, seconds: valid > 0 ? seconds / valid : null },
      endings: endings.sort((a, b) => b.trials - a.trials),
      invalid_reasons: [...this.#reasons.values()],
      skills: [...this.#skills.values()],
      ...this.#flags,
    }
  }
}
