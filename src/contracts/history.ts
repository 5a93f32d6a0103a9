import type { RunManifest } from './manifest.ts'
import type { ArmSummary, GateVerdict } from './summary.ts'

/** What `aec history --json` prints. */
export interface History {
  suites: SuiteHistory[]
  /** The runs that were passed over, and why. */
  left_out: { folder: string; reason: string }[]
}

export interface SuiteHistory {
  name: string
  /** Relative to the project's root. */
  file: string | null
  /** Oldest first. */
  runs: HistoryRun[]
  /** The least reward that passes: the suite's latest `min_reward`, or else 1. */
  pass_reward: number
  /** Tasks that both passed and failed while nothing about the trial changed. The least steady come first. */
  flaky: FlakyTask[]
  /** In every valid trial since the task or its grader last changed, if there were two or more. */
  always_passed: string[]
  never_passed: string[]
}

export interface HistoryRun extends Pick<RunManifest, 'run_id' | 'started_at' | 'git'> {
  folder: string
  /** Why it has only some of the suite's trials, if so. */
  partial: string | null
  gate: GateVerdict | null
  /** Since the suite's run before it. */
  changes: SuiteChanges
  arms: HistoryArm[]
}

export interface SuiteChanges {
  tasks_added: number
  tasks_removed: number
  tasks_changed: number
  graders_changed: number
  /** The arms whose agent or treatment changed. */
  arms_changed: string[]
}

export interface HistoryArm extends Pick<ArmSummary, 'agent' | 'treatment' | 'valid' | 'mean' | 'interval' | 'spent'> {
  /** The mean of its valid trials. */
  cost_usd: number | null
}

export interface FlakyTask {
  task: string
  arm: string
  passed: number
  trials: number
}
