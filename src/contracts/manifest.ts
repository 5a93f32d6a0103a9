import type { GatePlan } from './gate.ts'
import type { IsolationMode } from './isolation.ts'
import type { TaskKind } from './record.ts'
import type { SuiteConfig } from './suite-schema.ts'
import type { Tags } from './task.ts'

export const MANIFEST_SCHEMA = 'aec.run-manifest/1'

/** What the trials of one run share. */
export interface RunManifest {
  schema: typeof MANIFEST_SCHEMA
  run_id: string
  /** A run that was killed still says `running`. */
  status: 'running' | 'completed' | 'cancelled' | 'failed'
  /** Set if it was resumed or merged after a kill. The cost of the calls that were then under way is not known. */
  was_killed?: true
  /** The id of the run whose work `aec score` graded again. */
  scored_from?: string
  started_at: string
  ended_at: string | null
  /** The seed of the trials' order. */
  seed: number
  shard: Shard | null
  git: { revision: string; dirty: boolean } | null
  versions: Record<string, string>
  platform: { os: string; arch: string; release: string }
  suites: SuiteManifest[]
}

export interface Shard {
  /** Counts from 1. */
  index: number
  count: number
}

export interface SuiteManifest {
  name: string
  /** Relative to the project's root. */
  file: string | null
  config: SuiteConfig
  isolation: IsolationMode
  repetitions: number
  /** Agents by treatments, as declared: each agent's first arm is its control. */
  arms: ArmManifest[]
  tasks: TaskManifest[]
  /** How the tasks' digests were made. Absent for version 1. */
  digest_version?: number
  /** The ids of the trials that a filter or a shard chose; null for all of them. */
  selection: string[] | null
  /** The ids of the trials that an early stop made needless. */
  skipped: string[]
  gate: GatePlan | null
  /** For the trial of a hand-written test that failed: what it failed with. */
  test_failure?: string
}

export interface ArmManifest {
  agent: string
  treatment: string
  harness: string
  model: string | null
  version: string | null
  agent_digest: string
  /** Covers the treatment as it applies to every task. */
  treatment_digest: string
  /** For a gate: the start of the digest of each of the agent's and the treatment's files, by its path in the project. */
  files?: Record<string, string>
  /** For a gate: dollars for a million tokens of its model, for input, output, cache read and cache write. */
  rates?: number[]
}

export interface TaskManifest {
  id: string
  kind: TaskKind
  digest: string
  verifier_digest: string
  tags?: Tags
  /** The digest of its trials in each arm. */
  trial_digests: string[]
  /** Its digests as earlier versions made them, so that their baselines can be matched. Absent where they are the same. */
  earlier_digests?: EarlierDigests[]
}

/** A version may be listed twice: for the files as they are, and with LF line ends. */
export interface EarlierDigests {
  version: number
  digest: string
  verifier_digest: string
}
