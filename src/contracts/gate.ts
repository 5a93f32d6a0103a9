import type { IsolationMode } from './isolation.ts'
import type { JsonObject } from './json.ts'

export const BASELINE_SCHEMA = 'aec.baseline/1'
/** The most repetitions that a gate ever advises. */
export const MAX_REPETITIONS = 100

/** All that a suite's gate needs besides the records. It is in the manifest, so a run can be judged anywhere. */
export interface GatePlan {
  /** As the project declares it. Null if only the ref has a gate. */
  own: GateSource | null
  /** The value of `AEC_BASELINE_REF`. */
  ref_name: string | null
  /** As that ref declares it. It overrules the project's own. */
  ref: GateSource | null
  /** Whether it looks after each round. Not in a run that was sharded or that records a baseline. */
  sequential: boolean
  /** When a part of a run, which it cannot judge, fails: never, in CI unless it is a shard, or for `aec gate`. */
  must_judge: 'never' | 'unless_sharded' | 'always'
  /** Set if the run was asked to record the baseline. `refusal` is null once it has. */
  update: { refusal: string | null } | null
}

export interface GateSource {
  settings: GateSettings
  control: string | null
  /** The baseline's path from the project's root, and what it holds: null if there is no such file. */
  file: string | null
  baseline: Baseline | null
}

export interface GateSettings {
  margin: number
  alpha: number
  max_invalid: number
  early_stop: boolean
  on_inconclusive: 'warn' | 'fail'
}

/** It holds no time or run id, so recording the same results again changes nothing. */
export interface Baseline {
  schema: typeof BASELINE_SCHEMA
  /** How the tasks' digests were made. Absent for version 1. */
  digest_version?: number
  isolation: IsolationMode
  arms: BaselineArm[]
  tasks: BaselineTask[]
}

export interface BaselineArm {
  agent: string
  treatment: string
  agent_digest: string
  treatment_digest: string
  /** By dotted key, such as `agent.model`. Only for saying what has changed. */
  settings: JsonObject
}

export interface BaselineTask {
  id: string
  /** By `agent/treatment`. */
  rewards: Record<string, number[]>
  digest: string
  verifier_digest: string
}

/** What a gate can detect. */
export interface GatePower {
  /** The mean variance of a task's rewards; the worst case where that is not known. */
  variance: number
  detectable_drop: number
  /** Null if `MAX_REPETITIONS` would not do. */
  repetitions_needed: number | null
  /** The same, if the baseline is recorded again with as many. Null with no stored baseline. */
  repetitions_needed_with_new_baseline: number | null
}
