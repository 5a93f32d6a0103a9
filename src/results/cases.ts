import type { TrialRecord } from '../contracts/record.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import type { GateSummary } from '../contracts/summary.ts'
import type { BrokenArms } from '../evidence/broken-arms.ts'
import { secondsOf } from '../evidence/trial-facts.ts'
import { printable } from '../text/format.ts'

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

/** A failed test case for each broken arm. */
export function brokenArmVerdicts(suite: string, broken: BrokenArms): [name: string, verdict: Verdict][] {
  return broken
    .list()
    .map(({ arm, check, message }) => [`${suite}: ${arm} ${check}`, { state: 'failed', message: printable(message) }])
}

export interface TestCase {
  name: string
  verdict: Verdict
  seconds: number
  facts: Record<string, unknown>
}

/** Keeps of a record only what JUnit shows. */
export function testCase(name: string, verdict: Verdict, record: TrialRecord | null): TestCase {
  if (!record) return { name, verdict, seconds: 0, facts: {} }
  const { evaluation, outcome, usage } = record
  const facts = {
    reward: evaluation.reward,
    ...outcome,
    provider_error: outcome.provider_error?.message,
    cost_usd: usage.cost_usd,
  }
  return { name, verdict, seconds: secondsOf(record), facts }
}
