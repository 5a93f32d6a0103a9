import type { Reporter, Vitest } from 'vitest/node'
import { renderReport } from '../src/report/console.ts'
import { addStepSummary } from '../src/report/markdown.ts'
import type { Report } from '../src/results/judge-run.ts'
import { finishedRun } from './current-run.ts'

const printed = new WeakSet<Report>()

/** Prints the table that ends a run. The plugin adds it by itself. */
export class SummaryReporter implements Reporter {
  #vitest!: Vitest

  onInit(vitest: Vitest): void {
    this.#vitest = vitest
  }

  async onTestRunEnd(): Promise<void> {
    const report = await finishedRun(this.#vitest)
    if (!report || printed.has(report)) return
    printed.add(report)
    const { config, logger } = this.#vitest
    const fileOf = (name: string): unknown =>
      typeof config.outputFile === 'object' ? config.outputFile[name] : config.outputFile
    // With no file, these write to stdout for a program to read.
    const isTaken = config.reporters.some(
      (reporter) => Array.isArray(reporter) && /^(json|junit|tap|tap-flat)$/.test(reporter[0]) && !fileOf(reporter[0]),
    )
    logger[isTaken ? 'error' : 'log'](`${renderReport(report)}\n`)
    addStepSummary(report)
  }
}
