import { cpSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Reporter, Vitest } from 'vitest/node'
import { finishedRun } from './current-run.ts'

export interface FileReporterOptions {
  /** Relative to Vitest's root. Default: the file's own name. */
  outputFile?: string
}

/** Every run has these files in its folder. A reporter puts one at a fixed path too, for a tool that expects it there. */
abstract class FileReporter implements Reporter {
  protected abstract readonly file: string
  readonly #outputFile: string | undefined
  #vitest!: Vitest

  constructor({ outputFile }: FileReporterOptions = {}) {
    this.#outputFile = outputFile
  }

  onInit(vitest: Vitest): void {
    this.#vitest = vitest
  }

  async onTestRunEnd(): Promise<void> {
    const report = await finishedRun(this.#vitest)
    if (report) cpSync(join(report.folder, this.file), resolve(this.#vitest.config.root, this.#outputFile ?? this.file))
  }
}

export class TrialRecordReporter extends FileReporter {
  protected readonly file = 'records.jsonl'
}

export class RunManifestReporter extends FileReporter {
  protected readonly file = 'manifest.json'
}

export class JUnitReporter extends FileReporter {
  protected readonly file = 'junit.xml'
}
