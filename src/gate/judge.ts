import type { GatePlan } from '../contracts/gate.ts'
import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { GateReason, GateSummary } from '../contracts/summary.ts'
import { type PlannedTrial, readTrials } from '../evidence/run-folder.ts'
import { plural } from '../text/format.ts'
import { explainFindings } from './findings.ts'
import { ReplayAccount } from './replay-account.ts'
import { describeBill, replayLines } from './replay-text.ts'
import { GateTally } from './tally.ts'
import { type Terms, termsOf } from './terms.ts'

/** What a gate needs to know of the run. */
export type RunState = Pick<RunManifest, 'shard' | 'status'>

/** Null if the suite has no gate. */
export function judgeGate(folder: string, suite: SuiteManifest, run: RunState): GateSummary | null {
  if (!suite.gate) return null
  const judge = new GateJudge(suite, suite.gate, run)
  for (const trial of readTrials(folder, suite)) judge.add(trial)
  return judge.summary()
}

/** Turns a suite's trials into its gate's verdict. Nothing passes unless a rule here says so. */
export class GateJudge {
  readonly #suite: SuiteManifest
  readonly #plan: GatePlan
  readonly #run: RunState
  readonly #terms: Terms
  readonly #tally: GateTally | null
  readonly #account: ReplayAccount | null

  constructor(suite: SuiteManifest, plan: GatePlan, run: RunState) {
    this.#suite = suite
    this.#plan = plan
    this.#run = run
    this.#terms = termsOf(suite, plan)
    const { basis } = this.#terms
    this.#tally = 'matches' in basis ? new GateTally(suite, basis, this.#terms.settings) : null
    this.#account = 'matches' in basis && plan.replay ? new ReplayAccount(suite, plan.replay, basis) : null
  }

  add(trial: PlannedTrial): void {
    const { record } = trial
    // A run that was cut short has yet to do the trials that it cut off.
    const cutOff = this.#run.status !== 'completed' && record?.evaluation.invalid_reason?.code === 'cancelled'
    if (record && !cutOff) this.#tally?.add(trial, record)
    if (record) this.#account?.add(trial, record)
  }

  summary(): GateSummary {
    const verdict = this.#verdict()
    const notes = [...verdict.notes, ...(this.#plan.replay?.notices ?? []), ...(this.#plan.update?.notes ?? [])]
    if (!this.#account || !this.#tally || this.#plan.replay?.arms.length === 0) return { ...verdict, notes }
    const replay = this.#account.summary(this.#tally, verdict)
    return { ...verdict, message: [verdict.message, ...replayLines(replay)].join('\n'), notes, replay }
  }

  #verdict(): GateSummary {
    const { update, must_judge, own, ref } = this.#plan
    const { basis, settings, notes } = this.#terms
    const { shard } = this.#run
    const blank = { margin: settings.margin, alpha: settings.alpha, look: null, looks: null, comparisons: [], notes }
    const refuse = (reason: GateReason, why: string, state: GateSummary['state'] = 'failed'): GateSummary => ({
      verdict: 'inconclusive',
      reason,
      state,
      message: `Gate ${state === 'failed' ? 'failed' : 'skipped'} (${reason}): ${why}`,
      ...blank,
    })
    if (update?.refusal) return refuse('baseline-not-updated', `${own?.file} was not written, since ${update.refusal}.`)
    if (shard) {
      const why = `it did not judge shard ${shard.index}/${shard.count}. Join the shards with "aec merge", then run "aec gate".`
      return refuse('not-judged', why, must_judge === 'always' ? 'failed' : 'skipped')
    }
    if (this.#suite.selection)
      return refuse(
        'not-judged',
        'it did not judge, as a filter left trials out.',
        must_judge === 'never' ? 'skipped' : 'failed',
      )
    if (update) {
      const message = `Baseline updated: ${own?.file} now holds this run. Commit it.`
      if (!ref) return { verdict: 'pass', reason: 'baseline-updated', state: 'passed', message, ...blank }
      blank.notes = [...notes, message]
    }
    if ('reason' in basis) return refuse(basis.reason, basis.message)
    const tally = this.#tally as GateTally
    const account = this.#account
    if (account?.needsKey(tally))
      return refuse('needs-key', describeBill(account.bill(tally), this.#plan.replay?.missing_key))
    if (account?.drift) return refuse('stale-baseline', account.drift)
    if (tally.awaited > 0) {
      const missing = `${plural(tally.awaited, 'trial')} that it needs ${tally.awaited === 1 ? 'is' : 'are'} missing`
      return refuse('missing-data', `${missing}. Resume the run, or merge all of its shards.`)
    }
    const { comparisons, ...found } = explainFindings(this.#suite, basis, settings, tally)
    return { ...found, ...blank, look: tally.last.taken, looks: tally.last.looks, comparisons }
  }
}
