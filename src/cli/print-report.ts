import { renderFailures, renderReport, reportData } from '../report/console.ts'
import { addStepSummary } from '../report/markdown.ts'
import type { Report } from '../results/judge-run.ts'
import { print } from './output.ts'

/** Prints a report, and sets the exit code by it. */
export function printReport(report: Report, json = false): void {
  print(json, reportData(report), `\n${renderFailures(report)}${renderReport(report)}`)
  process.exitCode ??= report.failures.length > 0 ? 1 : 0
  addStepSummary(report)
}
