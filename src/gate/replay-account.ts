import { sumOf } from '../analysis/rewards.ts'
import type { FreePass, ReplayPlan } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { Difference } from '../contracts/replay.ts'
import type { Bill, DifferenceGroup, FreePassSummary, GateSummary, Lead, ReplaySummary } from '../contracts/summary.ts'
import type { PlannedTrial } from '../evidence/run-folder.ts'
import { armName, trialId } from '../evidence/trial-id.ts'
import { isSameModel } from '../providers/model-names.ts'
import { storedFigures } from './pairs.ts'
import type { GateTally } from './tally.ts'
import type { Basis } from './terms.ts'

const MAX_GROUPS = 20

/** Adds up what a suite's trials replayed, paid and saved. */
export class ReplayAccount {
  /** Set if a live call was answered by another model than the recording's. */
  drift: string | null = null
  readonly #suite: SuiteManifest
  readonly #plan: ReplayPlan
  readonly #basis: Basis
  readonly #totals = { replayed_trials: 0, paid_trials: 0, replayed_calls: 0, paid_usd: 0, saved_usd: 0 }
  readonly #differences = new Map<string, Difference>()
  /** The trials that were stopped for want of a key. */
  readonly #stopped = new Map<string, Omit<PlannedTrial, 'record'>>()
  /** By arm and task, the trial that fell furthest below its twin in the baseline. */
  readonly #falls = new Map<string, { fall: number; lead: Lead }>()
  #isPriced = true

  constructor(suite: SuiteManifest, plan: ReplayPlan, basis: Basis) {
    this.#suite = suite
    this.#plan = plan
    this.#basis = basis
    for (const [id, { difference }] of Object.entries(plan.free_pass?.trials ?? {}))
      if (difference) this.#differences.set(id, difference)
  }

  add({ record: _, ...trial }: PlannedTrial, record: TrialRecord): void {
    const { usage, evaluation, replay } = record
    const usages = [usage, ...(evaluation.usage ? [evaluation.usage] : [])]
    const { baseline_calls = 0, saved_usd = 0, difference } = replay ?? {}
    const totals = this.#totals
    const isPaid = sumOf(usages.map(({ model_calls }) => model_calls ?? 1)) > baseline_calls
    if (isPaid) totals.paid_trials++
    else if (baseline_calls > 0 && !difference) totals.replayed_trials++
    totals.replayed_calls += baseline_calls
    totals.saved_usd += saved_usd
    if (isPaid) totals.paid_usd += Math.max(0, sumOf(usages.map(({ cost_usd }) => cost_usd ?? 0)) - saved_usd)
    this.#isPriced &&= usages.every(({ cost_usd }) => cost_usd !== null)
    if (difference) this.#differences.set(trial.id, difference)
    const fall = (replay?.baseline_reward ?? 0) - (evaluation.reward ?? 1)
    const lead = { arm: armName(trial), task: trial.task, trial: trial.id, difference: difference ?? null }
    if (fall > (this.#falls.get(`${lead.arm} ${lead.task}`)?.fall ?? 0))
      this.#falls.set(`${lead.arm} ${lead.task}`, { fall, lead })
    if (evaluation.invalid_reason?.code === 'needs_live_call') this.#stopped.set(trial.id, trial)
    if (isPaid && replay?.pass) this.drift ??= this.#driftIn(trial, record)
  }

  /** True if the verdict waits on calls that nobody could pay for. */
  needsKey(tally: GateTally): boolean {
    const stopped = [...this.#stopped.values()].filter(({ task }) => this.#basis.tasks.includes(task))
    if (stopped.some((trial) => tally.hasSeen(trial))) return true
    return tally.awaited > 0 && (this.#plan.waits_for_key || stopped.length > 0)
  }

  /** The trials that would make a live call if every look were needed, and what the rest of their calls cost in the baseline. */
  bill(tally: GateTally): Bill {
    const costs: (number | null)[] = []
    for (const match of this.#basis.matches.filter(({ arm }) => tally.methodOf(armName(arm)) !== 'free')) {
      for (const [rank, origin] of match.origins.entries()) {
        for (let repetition = 1; repetition <= this.#suite.repetitions; repetition++) {
          const id = trialId(
            this.#suite.name,
            this.#basis.tasks[rank] as string,
            match.arm.agent,
            match.arm.treatment,
            repetition,
          )
          const free = this.#plan.free_pass?.trials[id]
          const { cost_usd, tokens } = storedFigures(match, origin, repetition)
          if (!this.#stopped.has(id) && (free ? !free.missed : tokens === 0 || match.arm.model === null)) continue
          costs.push(cost_usd && Math.max(0, cost_usd - (free?.saved_usd ?? 0)))
        }
      }
    }
    return { trials: costs.length, cost_usd: costs.includes(null) ? null : sumOf(costs as number[]) }
  }

  summary(tally: GateTally, { reason, comparisons }: GateSummary): ReplaySummary {
    const { paid_trials, paid_usd, saved_usd } = this.#totals
    return {
      free_pass: this.#plan.free_pass && summariseFreePass(this.#plan.free_pass.trials),
      ...this.#totals,
      paid_usd: this.#isPriced || paid_trials === 0 ? paid_usd : null,
      saved_usd: this.#isPriced ? saved_usd : null,
      needs: reason === 'needs-key' ? this.bill(tally) : null,
      differences: groupDifferences(this.#differences),
      leads: comparisons
        .filter(({ verdict }) => verdict !== 'pass')
        .flatMap((arm) => arm.fell.flatMap(({ task }) => this.#falls.get(`${armName(arm)} ${task}`)?.lead ?? [])),
    }
  }

  #driftIn(trial: Omit<PlannedTrial, 'record'>, { usage }: TrialRecord): string | null {
    const recorded =
      this.#basis.matches.find(({ arm }) => armName(arm) === armName(trial))?.origins[0]?.arm.served ?? {}
    const allowed = this.#suite.config.agents?.[trial.agent]?.allow?.models ?? []
    for (const [asked, names] of Object.entries(usage.served_for ?? {})) {
      const known = Object.hasOwn(recorded, asked) ? recorded[asked] : undefined
      const fallbacks = allowed.filter((model) => !isSameModel(model, asked))
      const other = known && names.find((name) => ![...known, ...fallbacks].some((old) => isSameModel(old, name)))
      if (!other) continue
      return `"${asked}" was ${known.join(', ')} in the baseline and is now ${other}, so replayed and live calls cannot be mixed. Record the baseline again on the base branch, or run with --live.`
    }
    return null
  }
}

export function summariseFreePass(trials: FreePass['trials']): FreePassSummary {
  const all = Object.values(trials)
  const matched = all.filter(({ reward }) => reward !== null).length
  const missed = all.filter((trial) => trial.missed).length
  const fault = all.find((trial) => trial.fault)?.fault ?? null
  return { trials: all.length, matched, missed, invalid: all.length - matched - missed, fault }
}

/** By place, most frequent first. Each group shows its most frequent pair of texts. */
export function groupDifferences(differences: Map<string, Difference>): DifferenceGroup[] {
  const places = new Map<string, Map<string, DifferenceGroup>>()
  for (const [trial, difference] of [...differences].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const texts = places.get(difference.where) ?? new Map<string, DifferenceGroup>()
    const key = JSON.stringify([difference.before, difference.after])
    const group = texts.get(key) ?? { ...difference, trial, trials: 0 }
    group.trials++
    places.set(difference.where, texts.set(key, group))
  }
  const byCount = (a: DifferenceGroup, b: DifferenceGroup): number => b.trials - a.trials
  const groups = [...places.values()].map((texts) => {
    const all = [...texts.values()].sort(byCount)
    return { ...(all[0] as DifferenceGroup), trials: sumOf(all.map(({ trials }) => trials)) }
  })
  return groups.sort(byCount).slice(0, MAX_GROUPS)
}
