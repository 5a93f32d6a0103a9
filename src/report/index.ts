import { join } from 'node:path'
import { isHandWritten } from '../config/hand-written.ts'
import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { Summary } from '../contracts/summary.ts'
import { type PlannedTrial, readManifest, readTrials, writeWhole } from '../evidence/run-folder.ts'
import { BufferedFile } from '../files/buffered-file.ts'
import { DeadArms, gateCaseName, gateVerdict, judgeTrial, STOPPED_EARLY } from './cases.ts'
import { printable } from './format.ts'
import { GateJudge } from './gate/judge.ts'
import { PageTally } from './html.ts'
import { type TestCase, testCase, writeJunit } from './junit.ts'
import { renderMarkdown } from './markdown.ts'
import type { PageData } from './page-data.ts'
import { SuiteTally } from './summary.ts'

export interface Report {
  folder: string
  manifest: RunManifest
  summary: Summary
  /** The test cases that failed. */
  failures: { name: string; message: string }[]
}

type OnTrial = (suite: SuiteManifest, trial: PlannedTrial) => void

/** Writes a run's files from its records. */
export function writeReports(folder: string): Report {
  const records = new BufferedFile(join(folder, 'records.jsonl'))
  const page = new PageTally()
  const { report, suites } = survey(folder, readManifest(folder), (suite, trial) => {
    if (trial.record) records.write(`${JSON.stringify(trial.record)}\n`)
    page.add(suite, trial)
  })
  records.close()
  writeJunit(join(folder, 'junit.xml'), suites)
  writeWhole(join(folder, 'summary.json'), `${JSON.stringify(report.summary, null, 2)}\n`)
  writeWhole(join(folder, 'summary.md'), renderMarkdown(report))
  page.write(report)
  return report
}

/** The same report, leaving the folder as it is. */
export function readReport(
  folder: string,
  manifest: RunManifest = readManifest(folder),
  onTrial: OnTrial = () => {},
): Report {
  return survey(folder, manifest, onTrial).report
}

/** What the page shows of a run as it stands now. */
export function readPageData(folder: string): PageData {
  const page = new PageTally()
  return page.data(readReport(folder, readManifest(folder), (suite, trial) => page.add(suite, trial)))
}

/** One pass over the records, which reads no trajectory. */
function survey(
  folder: string,
  manifest: RunManifest,
  onTrial: OnTrial,
): { report: Report; suites: { name: string; cases: TestCase[] }[] } {
  const suites = manifest.suites.map((suite) => {
    const tally = new SuiteTally(suite)
    const dead = new DeadArms()
    const judge = suite.gate && new GateJudge(suite, suite.gate, manifest)
    const cases: TestCase[] = []
    for (const trial of readTrials(folder, suite)) {
      const { id, record, skipped } = trial
      onTrial(suite, trial)
      tally.add(trial)
      judge?.add(trial)
      // A hand-written test may well expect a crash.
      if (!isHandWritten(suite.file ?? '')) dead.add(record)
      cases.push(testCase(id, skipped ? STOPPED_EARLY : judgeTrial(record, suite.config), record))
    }
    cases.push(...dead.verdicts().map(([name, verdict]) => testCase(name, verdict, null)))
    if (suite.test_failure !== undefined)
      cases.push(testCase(`${suite.name}: test`, { state: 'failed', message: printable(suite.test_failure) }, null))
    const gate = judge?.summary() ?? null
    if (gate) cases.push(testCase(gateCaseName(suite.name), gateVerdict(gate), null))
    return { name: suite.name, cases, summary: tally.summary(gate) }
  })
  const failed = suites.flatMap(({ cases }) => cases.filter(({ verdict }) => verdict.state === 'failed'))
  const failures = failed.map(({ name, verdict }) => ({ name, message: verdict.message }))
  return { report: { folder, manifest, summary: { suites: suites.map(({ summary }) => summary) }, failures }, suites }
}
