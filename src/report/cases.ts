import type { TrialRecord } from '../contracts/record.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import type { GateSummary } from '../contracts/summary.ts'
import { printable } from './format.ts'

/** How a trial or a check on a suite stands as a test case, alike under Vitest, in JUnit and in the exit code. */
export interface Verdict {
  state: 'passed' | 'failed' | 'skipped'
  message: string
}

export const STOPPED_EARLY: Verdict = { state: 'skipped', message: 'not needed: the gate stopped early' }

/** A low reward fails nothing unless the suite says so: hard benchmarks have low rewards. */
export function judgeTrial(record: TrialRecord | null, config: SuiteConfig): Verdict {
  if (!record) return { state: 'skipped', message: 'not run' }
  const { invalid_reason: reason, reward } = record.evaluation
  // A gate judges the share of invalid trials.
  if (reason)
    return {
      state: config.gate ? 'skipped' : 'failed',
      message: printable(`invalid (${reason.code}): ${reason.message}`),
    }
  if (record.isolation.intervened) return { state: 'skipped', message: `a person intervened; reward ${reward}` }
  if (config.min_reward !== undefined && (reward ?? 0) < config.min_reward) {
    return { state: 'failed', message: `the reward ${reward} is below min_reward ${config.min_reward}` }
  }
  return { state: 'passed', message: `reward ${reward}` }
}

export function gateCaseName(suite: string): string {
  return `${suite}: gate`
}

export function gateVerdict({ state, message, notes }: GateSummary): Verdict {
  return { state, message: printable([message, ...notes].join('\n')) }
}

/** Finds arms whose every trial crashed with no output and no model call: a broken set-up, not a score of 0. */
export class DeadArms {
  /** The first trial of each arm that is dead so far; null once the arm has shown life. */
  readonly #arms = new Map<string, TrialRecord | null>()

  add(record: TrialRecord | null): void {
    if (!record?.evaluation.valid) return
    const key = `${record.agent.name}/${record.treatment.name}`
    if (!isStillborn(record)) this.#arms.set(key, null)
    else if (!this.#arms.has(key)) this.#arms.set(key, record)
  }

  /** By the name of each one's test case. */
  verdicts(): [name: string, verdict: Verdict][] {
    return [...this.#arms].flatMap(([arm, record]): [string, Verdict][] => {
      if (!record) return []
      const exit = record.outcome.exit_code === null ? 'killed by a signal' : `exit code ${record.outcome.exit_code}`
      const message = `every trial of ${arm} crashed (${exit}) with no output and no model call. See the logs of ${record.trial_id}.`
      return [[`${record.suite}: ${arm} starts`, { state: 'failed', message }]]
    })
  }
}

function isStillborn({ outcome, usage, artefacts, evaluation }: TrialRecord): boolean {
  const crashed = outcome.host_truncation === null && outcome.model_completion === null
  const idle = !usage.model_calls && !evaluation.reward && outcome.task_termination === null
  return crashed && idle && !artefacts.some(({ role }) => role === 'output')
}
