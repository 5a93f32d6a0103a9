import type { Suite, Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { GateSummary } from '../contracts/summary.ts'
import { BrokenArms } from '../evidence/broken-arms.ts'
import { secondsOf } from '../evidence/trial-facts.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import {
  brokenArmVerdicts,
  gateCaseName,
  gateVerdict,
  judgeTrial,
  STOPPED_EARLY,
  type Verdict,
} from '../results/cases.ts'
import type { Run } from '../run/run.ts'
import type { CaseResult, SuiteCases } from './protocol.ts'

/** Hands one suite's trials to the scheduler, and their results to the worker that reports them. */
export class SuiteFeed {
  readonly suite: Suite
  readonly #trials: Trial[]
  readonly #broken: BrokenArms
  /** Results wait here until the worker has started. */
  readonly #waiting: CaseResult[] = []
  #deliver = (result: CaseResult): void => void this.#waiting.push(result)
  #done: Promise<void> | null = null

  constructor(suite: Suite, trials: Trial[]) {
    this.suite = suite
    this.#broken = new BrokenArms(suite.config)
    this.#trials = trials
  }

  get cases(): SuiteCases {
    return {
      name: this.suite.name,
      place: this.suite.place,
      trials: this.#trials.map(({ id, cell }) => ({ id, place: cell.place })),
      gate: this.suite.gate && { name: gateCaseName(this.suite.name), place: this.suite.place },
    }
  }

  /** Starts the trials with these ids, or all. Only the first call counts. */
  start(run: Run, ids?: string[]): void {
    if (this.#done) return
    const selected = ids && new Set(ids)
    const trials = this.#trials.filter(({ id }) => selected?.has(id) ?? true)
    this.#done = run.submit(this.suite, trials, (trial, record) => {
      this.#broken.add(record)
      this.#deliver({
        id: trial.id,
        verdict: record || run.scheduler.cancelled ? judgeTrial(record, this.suite.config) : STOPPED_EARLY,
        facts: record && factsOf(record, run),
      })
    })
  }

  listen(deliver: (result: CaseResult) => void): void {
    this.#deliver = deliver
    for (const result of this.#waiting.splice(0)) deliver(result)
  }

  async judge(run: Run): Promise<Verdict> {
    await this.#done
    const { state, message } = gateVerdict(run.gateOf(this.suite) as GateSummary)
    return { state, message: state === 'failed' ? `${message}\nRun: ${run.folder}` : message }
  }

  async conclude(): Promise<string[]> {
    await this.#done
    return brokenArmVerdicts(this.suite.name, this.#broken).map(([, { message }]) => message)
  }
}

function factsOf(record: TrialRecord, run: Run): CaseResult['facts'] {
  return {
    started_at: record.timing.started_at,
    seconds: secondsOf(record),
    valid: record.evaluation.valid,
    reward: record.evaluation.reward,
    cost_usd: record.usage.cost_usd,
    folder: trialFolder(run.folder, record.trial_id),
  }
}
