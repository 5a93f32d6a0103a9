import type { LiveStatus } from '../contracts/control.ts'
import type { RunManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { ArmSummary, SuiteSummary } from '../contracts/summary.ts'
import type { Breakdown } from './breakdown.ts'

/** Where the run's data goes in the built page. */
export const DATA_SLOT = '"@data"'
/** The script in each trial's folder that holds its pack, and the function that it calls with it. */
export const PACK_FILE = 'report.js'
export const PACK_CALLBACK = 'aecEvidence'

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
  rows: PageRow[]
}

export type PageArm = Omit<ArmSummary, 'metrics' | 'by_tag'>

export type PageRow = [
  task: string,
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
]

/** A pack is gzip in base64 of: this as a line of JSON, then the first `bytes` of each file. */
export interface PackHeader {
  record: TrialRecord
  files: [path: string, bytes: number][]
}

/** What the page asks of `aec view` again and again. */
export interface Pulse {
  /** Null unless a process holds the run. */
  live: LiveStatus | null
  /** Changes when the page's data does. */
  revision: string
}
