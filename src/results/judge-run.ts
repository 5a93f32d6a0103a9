import { isHandWritten } from '../config/hand-written.ts'
import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { SuiteSummary, Summary } from '../contracts/summary.ts'
import { BrokenArms } from '../evidence/broken-arms.ts'
import type { RewardTable } from '../evidence/reward-table.ts'
import { type PlannedTrial, readManifest, readTrials } from '../evidence/run-folder.ts'
import { GateJudge } from '../gate/judge.ts'
import { printable } from '../text/format.ts'
import { readAccount } from './account.ts'
import {
  brokenArmVerdicts,
  gateCaseName,
  gateVerdict,
  judgeTrial,
  STOPPED_EARLY,
  type TestCase,
  testCase,
} from './cases.ts'
import { SuiteTally } from './summary.ts'

export interface Report {
  folder: string
  manifest: RunManifest
  summary: Summary
  /** The test cases that failed. */
  failures: { name: string; message: string }[]
}

export interface JudgedSuite {
  name: string
  cases: TestCase[]
  summary: SuiteSummary
  rewards: RewardTable
}

type OnTrial = (suite: SuiteManifest, trial: PlannedTrial) => void

/** A run's results, from its records. It writes nothing. */
export function readReport(
  folder: string,
  manifest: RunManifest = readManifest(folder),
  onTrial: OnTrial = () => {},
): Report {
  return judgeRun(folder, manifest, onTrial).report
}

/** The report and every test case, in one pass over the records. It reads no trajectory. */
export function judgeRun(
  folder: string,
  manifest: RunManifest,
  onTrial: OnTrial,
): { report: Report; suites: JudgedSuite[] } {
  const account = readAccount(folder, manifest)
  const suites = manifest.suites.map((suite) => {
    const tally = new SuiteTally(suite, account)
    const broken = new BrokenArms(suite.config)
    const judge = suite.gate && new GateJudge(suite, suite.gate, manifest)
    const cases: TestCase[] = []
    for (const trial of readTrials(folder, suite)) {
      const { id, record, skipped } = trial
      onTrial(suite, trial)
      tally.add(trial)
      judge?.add(trial)
      // A hand-written test may well expect a crash.
      if (!isHandWritten(suite.file ?? '')) broken.add(record)
      cases.push(testCase(id, skipped ? STOPPED_EARLY : judgeTrial(record, suite.config), record))
    }
    cases.push(...brokenArmVerdicts(suite.name, broken).map(([name, verdict]) => testCase(name, verdict, null)))
    if (suite.test_failure !== undefined)
      cases.push(testCase(`${suite.name}: test`, { state: 'failed', message: printable(suite.test_failure) }, null))
    const gate = judge?.summary() ?? null
    if (gate) cases.push(testCase(gateCaseName(suite.name), gateVerdict(gate), null))
    return { name: suite.name, cases, summary: tally.summary(gate), rewards: tally.rewards }
  })
  const failed = suites.flatMap(({ cases }) => cases.filter(({ verdict }) => verdict.state === 'failed'))
  const failures = failed.map(({ name, verdict }) => ({ name, message: verdict.message }))
  return { report: { folder, manifest, summary: { suites: suites.map(({ summary }) => summary) }, failures }, suites }
}
