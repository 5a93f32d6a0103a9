import type { LiveStatus } from '../contracts/control.ts'
import type { RunManifest, TaskManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { ArmSummary, SuiteSummary } from '../contracts/summary.ts'
import type { Reference } from '../results/references.ts'
import type { Breakdown } from './breakdown.ts'

/** Where the run's data goes in the built page. */
export const DATA_SLOT = '"@data"'
/** The script in each trial's folder that holds its pack, and the function that it calls with it. */
export const PACK_FILE = 'report.js'
export const PACK_CALLBACK = 'aecEvidence'
export const DIFF_PATH = 'changes.diff'

/** What the page knows of a run before a trial is opened. It holds nothing that grows with the evidence. */
export interface PageData {
  run: Pick<RunManifest, 'run_id' | 'status' | 'started_at' | 'ended_at' | 'shard' | 'git'>
  suites: PageSuite[]
  /** The packs of a small run, by trial id, so that its page also works with no folder around it. */
  packs: Record<string, string>
}

export interface PageSuite extends Omit<SuiteSummary, 'arms'> {
  arms: PageArm[]
  /** In place of the arms' `metrics` and `by_tag`, which can have a value for every task. */
  breakdowns: Breakdown[]
  min_reward: number | null
  /** The failed test cases that are neither a trial nor the gate, such as an arm that never got going. */
  failed_checks: { name: string; message: string }[]
  task_list: PageTask[]
  /** The metrics that the rows hold. */
  metric_names: string[]
  rows: PageRow[]
}

export type PageTask = Pick<TaskManifest, 'id' | 'kind' | 'tags'>

export interface PageArm extends Omit<ArmSummary, 'metrics' | 'by_tag'> {
  reference?: Reference
}

export type PageRow = [
  task: number,
  arm: number,
  repetition: number,
  /** Null if it has no record. */
  attempt: number | null,
  reward: number | null,
  cost_usd: number | null,
  tokens: number | null,
  seconds: number | null,
  ending: string,
  intervened: 0 | 1,
  /** Whether its test case failed. */
  failed: 0 | 1,
  ...metrics: (number | null)[],
]

/** A pack is gzip in base64 of: this as a line of JSON, then the first `bytes` and the last `tail` of each file. */
export interface PackHeader {
  record: TrialRecord
  files: [path: string, bytes: number, tail?: number][]
}

/** What the page asks of `aec view` again and again. */
export interface Pulse {
  /** Null unless a process holds the run. */
  live: Live | null
  /** Changes when the page's data does. */
  revision: string
}

export interface Live extends LiveStatus {
  /** True if the process is there and does not answer. The rest is then what it last said. */
  silent: boolean
}
