import type { RunManifest, Shard } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import type { Summary } from '../contracts/summary.ts'

/** Suites as values, or by file, glob or name. None means all of the project's. */
export type Suites = SuiteConfig | string | (SuiteConfig | string)[] | undefined

/** The flags of `aec run`. */
export interface RunChoices {
  out?: string
  resume?: boolean
  concurrency?: number
  queue?: string
  store?: string
  shard?: Shard
  /** Records each gate's baseline from this run. */
  updateBaseline?: boolean
  /** Replays nothing of a baseline's recording. */
  live?: boolean
}

export interface ExperimentOptions extends RunChoices {
  /** Where the config is looked for, and what relative paths resolve against. Default: the working directory. */
  cwd?: string
  /** Cancels the run. Its files are still written. */
  signal?: AbortSignal
  /** Called as each trial ends. */
  onRecord?(record: TrialRecord): void
}

export interface PlannedTrial {
  id: string
  suite: string
  task: string
  agent: string
  treatment: string
  repetition: number
  digest: string
}

export interface RunResult {
  folder: string
  manifest: RunManifest
  records: TrialRecord[]
  summary: Summary
  /** The test cases that failed. */
  failures: { name: string; message: string }[]
}
