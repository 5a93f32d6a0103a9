import type { AttemptHandle } from './control.ts'
import type { Trial } from './plan.ts'
import type { TrialRecord } from './record.ts'
import type { ReplayOrder } from './replay.ts'

/** Runs attempts, on this machine or elsewhere. Only the scheduler commits their records. */
export interface Executor {
  /** Null if the job has a `previous` record whose frozen output cannot be rebuilt. */
  run(job: Job, link: Link): Promise<TrialRecord | null>
}

/** One attempt at one trial. */
export interface Job {
  runId: string
  trial: Trial
  attempt: number
  /** The trial's folder in the run, or a worker's copy of it. */
  folder: string
  /** Set if no agent acts, and only the scorers are tried. One for a trial that replays pays for no judge. */
  control?: 'paid' | 'free'
  /** An attempt whose output is to be verified again, with no agent. */
  previous: TrialRecord | null
  /** True if judges are asked again even where that attempt has their replies. */
  asksAfresh?: boolean
  /** Absent if it replays nothing of a baseline's. */
  replay?: ReplayOrder
}

/** What ties a running attempt to its scheduler. */
export interface Link {
  /** Aborts when the run or this trial is cancelled. */
  signal: AbortSignal
  budget: Budget
  /** Each attempt says here how to reach it. Without that, a person can only cancel it. */
  attach?(attempt: AttemptHandle): void
  /** Called when the agent's work is in the folder and not yet scored, so that a worker can put it somewhere safe. */
  keepWork?(): Promise<void>
}

/** A suite's spend over its whole run. */
export interface Budget {
  readonly exhausted: boolean
  /** What may still be spent, where that is known. */
  readonly left?: number
  /** `onEvaluation` is true for a judge's call or a simulated user's. */
  spend(costUsd: number, onEvaluation?: boolean): void
  /** On a worker, each paid call waits for this, after which `exhausted` is up to date. Only the signal makes it false. */
  grant?: (signal: AbortSignal) => Promise<boolean>
}
