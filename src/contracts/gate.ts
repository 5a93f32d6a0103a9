import type { IsolationMode } from './isolation.ts'
import type { JsonObject } from './json.ts'
import type { Difference } from './replay.ts'

export const BASELINE_SCHEMA = 'aec.baseline/1'
/** The most repetitions that a gate ever advises. */
export const MAX_REPETITIONS = 100
/** What a trial spends. `time` is the agent's, in seconds. */
export const MEASURES = ['cost_usd', 'tokens', 'time'] as const
export type Measure = (typeof MEASURES)[number]
/** Null where a figure is unknown. */
export type Spending = Record<Measure, number | null>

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
  update: { refusal: string | null; notes?: string[] } | null
  /** True if the run was told to replay nothing of the baseline's. */
  live?: boolean
  /** Set once the run has begun, if the gate has a baseline. */
  replay?: ReplayPlan
}

/** How a run uses the baseline's recording. */
export interface ReplayPlan {
  /** The arms that replay it. The others run live. */
  arms: string[]
  /** The SHA-256 of each recording that they replay. */
  recordings: string[]
  /** Why some or all of the run is live. */
  notices: string[]
  /** The key that the run lacks, if any. It then pays for no call. */
  missing_key: string | null
  /** True if trials were left out, since they would need that key. */
  waits_for_key: boolean
  /** Null if there was none, or if it has not ended. */
  free_pass: FreePass | null
}

/** Every trial, run until its first call that the recording cannot answer. */
export interface FreePass {
  /** Covers the trials' digests and the recordings. */
  digest: string
  /** By id. */
  trials: Record<string, FreeTrial>
}

/** For a trial with no reward, the spending is the most that its limits allow. */
export interface FreeTrial extends Spending {
  /** Null if it left its recording, or is invalid. */
  reward: number | null
  missed: boolean
  /** How many calls were replayed, and their price. */
  calls: number
  saved_usd: number
  difference?: Difference
  /** Why it is invalid. */
  fault?: string
}

export interface GateSource {
  settings: GateSettings
  control: string | null
  /** The baseline's path from the project's root, and what it holds: null if there is no such file. */
  file: string | null
  baseline: Baseline | null
  /** The baseline's recording: its path from the project's root, or why it cannot be used. */
  recording?: { file: string } | { fault: string }
}

export interface GateSettings {
  margin: number
  alpha: number
  max_invalid: number
  early_stop: boolean
  on_inconclusive: 'warn' | 'fail'
  /** The rise that fails the gate, as a share: 0.25 is a quarter more. */
  max_increase?: Partial<Record<Measure, number>>
}

/** It holds no date or run id, so recording it again from the same run changes nothing. */
export interface Baseline {
  schema: typeof BASELINE_SCHEMA
  /** How the tasks' digests were made. Absent for version 1. */
  digest_version?: number
  isolation: IsolationMode
  /** The file beside it that holds its trials' model calls. */
  recording?: { file: string; sha256: string }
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
  /** The start of each of its files' digests, for the same purpose. */
  files?: Record<string, string>
  /** How many of its calls the recording holds. */
  calls?: number
  /** The models that answered, by the model that was asked for. */
  served?: Record<string, string[]>
  /** Its model's prices when it was recorded, and its tokens in all. Both are by kind: input, output, cache read and write. */
  rates?: number[]
  tokens?: number[]
}

export interface BaselineTask {
  id: string
  /** By `agent/treatment`. */
  rewards: Record<string, number[]>
  /** The same trials' cost, tokens and time. */
  spending?: Record<string, Record<Measure, (number | null)[]>>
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
