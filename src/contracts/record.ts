import type { InvalidCode } from './errors.ts'
import type { IsolationMode } from './isolation.ts'
import type { JsonObject } from './json.ts'
import type { Limits } from './plan.ts'

export const RECORD_SCHEMA = 'aec.trial-record/1'

/** The result of one trial. Unknown is null, never 0. */
export interface TrialRecord {
  schema: typeof RECORD_SCHEMA
  run_id: string
  trial_id: string
  suite: string
  repetition: number
  attempt: number
  /** Covers all that decides what the agent does: task, agent, treatment, limits and isolation. */
  digest: string
  task: { id: string; kind: TaskKind; digest: string; verifier_digest: string }
  agent: { name: string; harness: string; model: string | null; version: string | null; digest: string }
  treatment: { name: string; digest: string; skills: SkillRecord[] }
  isolation: { mode: IsolationMode; benchmark_valid: boolean; intervened: boolean; refused_connections: string[] }
  outcome: Outcome
  sessions: SessionRecord[]
  evaluation: Evaluation
  usage: Usage
  timing: { started_at: string; ended_at: string; agent_seconds: number | null; verifier_seconds: number | null }
  artefacts: Artefact[]
  /** What the verifier was given; null if the trial ended before that. */
  frozen: { digest: string; deleted: string[] } | null
  /** Evidence that was cut or left out. */
  cuts: Cut[]
}

export type TaskKind = 'artefact' | 'world'

export interface SkillRecord {
  name: string
  digest: string
  read: boolean | null
}

/** Four separate facts, and the exit code. None implies another. */
export interface Outcome {
  task_termination: string | null
  host_truncation: Truncation | null
  model_completion: ModelCompletion | null
  provider_error: ProviderError | null
  exit_code: number | null
}

export type Truncation = keyof Limits | 'budget' | 'cancelled'

export const MODEL_COMPLETIONS = [
  'end_turn',
  'max_tokens',
  'max_turn_requests',
  'refusal',
  'cancelled',
  'children_aborted',
  'stopped_mid_task',
] as const
export type ModelCompletion = (typeof MODEL_COMPLETIONS)[number]

export interface ProviderError {
  status: number | null
  message: string
}

/** One conversation: a root agent or one of its descendants. */
export interface SessionRecord {
  id: string
  parent_session_id: string | null
  parent_tool_call_id: string | null
  duration_seconds: number | null
  /** This session's own calls, without its descendants'. */
  usage: Spend | null
  end: string | null
}

export interface Evaluation {
  valid: boolean
  reward: number | null
  invalid_reason: { code: InvalidCode; message: string } | null
  /** Set when the agent's output could not be read, or made a healthy verifier fail. The trial is still scored. */
  output_fault: string | null
  details: JsonObject | null
}

/** Input tokens exclude cached ones. */
export interface Spend {
  model_calls: number | null
  input_tokens: number | null
  output_tokens: number | null
  cache_read_tokens: number | null
  cache_write_tokens: number | null
  cost_usd: number | null
}

export type UsageSource = 'gateway' | 'agent'

/** Root plus descendants. When not `complete`, the figures are lower bounds. */
export interface Usage extends Spend {
  source: UsageSource | null
  complete: boolean
}

export interface Artefact {
  role: 'output' | 'log' | 'trajectory'
  /** Relative to the trial's folder. */
  path: string
  sha256: string
  bytes: number
}

export interface Cut {
  path: string
  reason: string
}
