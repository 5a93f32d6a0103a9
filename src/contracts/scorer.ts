import type { ModelChoice, SideModel } from './chat.ts'
import type { Evidence } from './context.ts'
import type { Environment } from './environment.ts'
import type { JsonObject } from './json.ts'
import type { Usage } from './record.ts'
import type { TrajectoryEntry } from './trajectory.ts'

/** Turns what an agent left into named metrics. A package's verifier and a world's evaluation are scorers. */
export interface Scorer<State = unknown> {
  /** Covers all that decides its metrics. It does not depend on where the project lies. */
  digest: string
  /** True if it rests on tools or services that can be missing, so that it is tried before any agent is paid for. */
  needsHealthCheck: boolean
  /** True if it cannot be tried without a paid call. */
  needsModel?: boolean
  /** True if a package's solution, which says nothing, need not satisfy it. */
  ignoresSolution?: boolean
  /** True if it changes the work's files, which are then restored for the next scorer. */
  changesWork?: boolean
  /** Throws `InvalidTrial` where no run of it could give a score. */
  score(work: Work<State>, context: ScoringContext): Promise<Score>
}

/** What the agent left, beside the files in its environment. */
export interface Work<State = unknown> {
  finalText: string | null
  /** The agent's. */
  usage: Usage
  /** What the task's episode ended with. */
  state: State
  trajectory: {
    /** Its `trajectory.jsonl`. Null where no agent acted, as for a solution. */
    file: string | null
    sessionId: string
    agent: { name: string; harness: string; version: string | null; model: string | null }
  }
}

export interface ScoringContext {
  environment: Environment
  evidence: Evidence
  /** Aborts when the run or the trial is cancelled. */
  signal: AbortSignal
  /** Set if no agent did the work, and only the scorer is being tried. If it is `free`, no model may be called. */
  control?: 'paid' | 'free'
  /** `log` is the name of its gateway's log. */
  openModel(choice: ModelChoice, log: string): Promise<SideModel>
}

/** One run of a scorer. The scorer only reports its troubles; the trial decides what they mean. */
export interface Score {
  metrics: Record<string, number>
  details: JsonObject | null
  /** How it crashed, hung or wrote nonsense, in words that follow "the verifier". */
  failure?: string
  /** True if it gave 0, which the reward need not show where other scorers count too. */
  gaveZero?: boolean
  /** Its exit status, if that is not 0. */
  exitStatus?: number
  /** A service that it may use, and that failed it. */
  outage?: string
  /** True if it tried to connect to something, and nothing ever answered. */
  unanswered?: boolean
  /** True if it may have relied on a service, whose faults we cannot always see. */
  usedServices?: boolean
  /** `host:port` of all that it connected to. */
  reached?: string[]
  /** The end of its error output. */
  errorTail?: string
  /** The time that did not count against its limit, because the host did not keep up. */
  givenBackMs?: number
}

/** The `reward` key: a metric's name, or weights by name. Null takes the metric `reward`, or else the only one. */
export type RewardRule = string | Record<string, number> | null

/** What a user's own scorer gets. */
export interface ScorerInput<Row = JsonObject> {
  /** The data set's row. It is empty for a package or a world. */
  row: Row
  /** Empty if the agent gave none. */
  finalText: string
  workspace: WorkspaceFiles
  /** Every line of the agent's sessions, its children's included. */
  trajectory: TrajectoryEntry[]
  /** The agent's. */
  usage: Usage
}

/** The files that the agent left. A link that leads out of the workspace is as a file that is not there. */
export interface WorkspaceFiles {
  /** A file's text, or null if there is no such file. */
  read(path: string): string | null
  bytes(path: string): Uint8Array | null
  exists(path: string): boolean
  /** The paths of all files below a folder, from the workspace. It does not enter links. */
  list(folder?: string): string[]
}

/** A metric under the scorer's name, or metrics by their own names. A text under `reason` is kept, and is no metric. */
export type ScorerResult = number | boolean | { [metric: string]: number | boolean | string | undefined }

export type OwnScorer<Row = JsonObject> = (input: ScorerInput<Row>) => ScorerResult | Promise<ScorerResult>
