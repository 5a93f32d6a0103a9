import type { Measure } from './gate.ts'
import type { IsolationMode } from './isolation.ts'
import type { InvalidCode } from './record.ts'
import type { Difference } from './replay.ts'

/** `summary.json`. Unknown or undefined is null, never 0. */
export interface Summary {
  suites: SuiteSummary[]
}

export type Interval = [lower: number, upper: number]

export interface SuiteSummary {
  name: string
  isolation: IsolationMode
  /** True if it has valid trials, and every one of them is benchmark-valid. */
  benchmark_valid: boolean
  tasks: number
  repetitions: number
  /** An early stop left trials out, so the estimates tend to be too extreme. */
  stopped_early: boolean
  /** With the arms that an earlier form of the suite had. */
  spent: Spent
  arms: ArmSummary[]
  /** Each treatment against its agent's control. */
  effects: Effect[]
  /** Null unless it has several agents, beside `oracle` and `noop`. */
  ranking: Ranking | null
  gate: GateSummary | null
}

export interface ArmSummary {
  agent: string
  treatment: string
  harness: string
  model: string | null
  /** The models that answered its valid trials, by the model that was asked for. */
  served_models: { asked: string; served: string[] }[]
  /** The sum of `valid`, `invalid` and `skipped`. */
  planned: number
  valid: number
  /** With those in which a person intervened, and those that never ran, unless an early stop made them needless. */
  invalid: number
  skipped: number
  /** The invalid ones that have no record. */
  not_run: number
  /** The mean of the tasks' means. */
  mean: number | null
  /** 95%, on tasks like these. */
  interval: Interval | null
  /** Each metric of the scorers, over the valid trials that have it. */
  metrics: Record<string, Estimate>
  /** The reward by a tag's name and then its value. A task with a list counts under each value in it. */
  by_tag: Record<string, Record<string, TagEstimate>>
  /** For k = 1, 2, 3, 5, 10 and the number of repetitions, where some task has k valid trials. */
  pass_k: PassK[]
  spent: Spent
  /** Totals over the last attempts of the trials that ran. */
  cost_usd: number | null
  tokens: number | null
  seconds: number
  /** Means over the valid trials, since others may have been cut short. The cost's is over those where it is known. */
  per_trial: { cost_usd: number | null; seconds: number | null }
  /** Why trials ended, most frequent first. */
  endings: { reason: string; trials: number }[]
  /** The first message under each code. */
  invalid_reasons: { code: InvalidCode; message: string }[]
  /** For each skill, in how many valid trials it was offered and read, and in how many that is not known. */
  skills: { name: string; offered: number; read: number; unknown: number }[]
  benchmark_valid: number
  intervened: number
  output_faults: number
  children_aborted: number
}

/** All that was paid, for every attempt, whether or not it left a record. */
export interface Spent {
  usd: number
  /** The part of it that went to judges and to a simulated user. */
  evaluation_usd: number
  /** False if some cost is not known, so that `usd` is a lower bound. */
  complete: boolean
}

export interface Ranking {
  /** The gate's, or else 0.1. */
  margin: number
  /** The best first. */
  arms: RankedArm[]
  /** The cheapest arm that is shown to be within the margin of the best. Null if none of those has a known cost. */
  cheapest: string | null
  sentence: string
}

export interface RankedArm {
  agent: string
  treatment: string
  /** One more than the number of arms that are shown to be better, or the rank above if that is worse. Arms can share one. */
  rank: number
  /** The arms from which it cannot be told apart, as `agent/treatment`. */
  ties: string[]
  /** Its reward minus the best arm's, paired by task, with the 95% interval on tasks like these. */
  against_best: Estimate
  /** True if no other arm is as good for less, or better for as little. */
  frontier: boolean
}

/** The mean of the tasks' means, with its 95% interval on tasks like these. */
export interface Estimate {
  mean: number | null
  interval: Interval | null
}

export interface TagEstimate extends Estimate {
  /** Those with a valid trial. */
  tasks: number
}

export interface PassK {
  k: number
  /** The tasks with at least k valid trials. */
  tasks: number
  pass_at_k: number
  pass_hat_k: number
}

/** The answer to one question. Intervals are 95% and unadjusted; claims rest on `p_adjusted`, which is Holm's. */
export interface Inference {
  interval: Interval | null
  p: number | null
  p_adjusted: number | null
}

/** Treatment minus control, paired by task. Its own `interval` and `p` are on tasks like these. */
export interface Effect extends Inference {
  agent: string
  treatment: string
  control: string
  /** The tasks with a valid trial in both arms. */
  tasks: number
  /** The others. */
  dropped: string[]
  effect: number | null
  /** With the tasks fixed, so that only the noise of a rerun counts. */
  on_these_tasks: Inference
  /** The interval on tasks like these is as narrow as so few trials allow, and wider than their spread suggests. */
  floored: boolean
  /** The tasks that moved most, in either direction. */
  moved: TaskMove[]
  /** How many moved at all. */
  moved_count: number
  sentence: string
}

export interface TaskMove {
  task: string
  from: number
  to: number
}

export type GateVerdict = 'pass' | 'regression' | 'inconclusive'

export type GateReason =
  | 'noise'
  | 'cost'
  | 'needs-key'
  | 'missing-data'
  | 'not-judged'
  | 'missing-baseline'
  | 'stale-baseline'
  | 'zero-baseline'
  | 'weaker-isolation'
  | 'baseline-updated'
  | 'baseline-not-updated'

export interface GateSummary {
  verdict: GateVerdict
  /** Null for a regression in reward, and for a pass on the evidence. */
  reason: GateReason | null
  /** Of its test case. A skipped gate is a warning. */
  state: 'passed' | 'failed' | 'skipped'
  /** The verdict and its grounds, a line each. */
  message: string
  margin: number
  alpha: number
  /** The look that ended it, and the number planned. The free pass is look 0. Null if it never looked. */
  look: number | null
  looks: number | null
  comparisons: GateComparison[]
  /** What a reviewer should know, whatever the verdict. */
  notes: string[]
  /** Absent if the run was live. */
  replay?: ReplaySummary
}

export interface ReplaySummary {
  /** Null if there was none. */
  free_pass: FreePassSummary | null
  /** Of the run's trials: those that replayed every call, and those that made a live one. */
  replayed_trials: number
  paid_trials: number
  replayed_calls: number
  /** For the agents', judges' and users' calls together. Null if a price is unknown. */
  paid_usd: number | null
  saved_usd: number | null
  /** With `needs-key`: the most trials that would make a live call, and their likely cost. */
  needs: Bill | null
  /** Most frequent first. */
  differences: DifferenceGroup[]
  /** For each task that fell most in an arm that did not pass: the trial that fell furthest. */
  leads: Lead[]
}

export interface Lead {
  /** `agent/treatment`. */
  arm: string
  task: string
  trial: string
  difference: Difference | null
}

/** How the trials of a free pass ended. */
export interface FreePassSummary {
  trials: number
  matched: number
  missed: number
  invalid: number
  /** Why the first invalid one is so. */
  fault: string | null
}

export interface Bill {
  trials: number
  cost_usd: number | null
}

/** Trials that first differ in one place. The texts are those of `trial`. */
export interface DifferenceGroup extends Difference {
  trials: number
  trial: string
}

/** New over old, on whole paired trials. */
export interface SpendRatio {
  trials: number
  ratio: number | null
  /** Each end is a one-sided bound. */
  interval: Interval | null
  /** Set with `max_increase`: whether the rise is shown to be over it, within it, or neither. */
  limit?: { max_increase: number; state: 'over' | 'within' | 'open' }
}

export interface GateComparison {
  agent: string
  treatment: string
  /** `baseline`, or the control's `agent/treatment`. */
  against: string
  verdict: GateVerdict
  reason: GateReason | null
  tasks: number
  dropped: string[]
  effect: number | null
  /** One-sided bounds on these tasks, widened for invalid trials. */
  bounds: Interval | null
  /** The tasks that fell most. */
  fell: TaskMove[]
  /** How many fell at all. */
  fell_count: number
  /** How the agent or treatment differs from the one that it is judged against. */
  changes: string[]
  /** Left out where nothing is known of a measure. */
  ratios?: Partial<Record<Measure, SpendRatio>>
}
