import type { Server } from 'node:net'
import type { HumanMessage } from './control.ts'
import type { Kept, Spend, Truncation, Usage, UsageSource } from './record.ts'
import type { Tape } from './replay.ts'
import type { SuiteConfig } from './suite-schema.ts'
import type { TrajectoryEntry } from './trajectory.ts'

/** What tasks, harnesses and the gateway share during one attempt at one trial. None of them sees the plan. */
export interface Context {
  /** The suite's own prices, which replace the bundled ones. */
  prices: SuiteConfig['prices']
  /** A private host folder with a short path, outside the project. It is removed when the attempt ends. */
  scratch: string
  /** Aborts when the run or the trial is cancelled. `meter.signal` follows it, and also the limits. */
  signal: AbortSignal
  meter: Meter
  evidence: Evidence
  inbox?: Inbox
  /** Keeps the attempt's model calls, and replays earlier ones. */
  tape?: Tape
}

/** Where a harness gets what a person sends to its agent. A message is refused while nobody listens. */
export interface Inbox {
  /** `catchUp` is called before a message or a cancellation is recorded, to write what the agent said until then. */
  listen(listener: ((message: HumanMessage) => void) | null, catchUp?: () => void): void
}

/** The one place that decides on limits. Everything else asks and reports. */
export interface Meter {
  /** Aborts when the agent has to stop: on a limit, a spent budget or cancellation. */
  readonly signal: AbortSignal
  readonly truncation: Truncation | null
  /** The agent's time so far. It leaves out waits that a provider asked for, and time in which the host did not keep up. */
  readonly elapsedMs: number
  /** Counts the next action or session, or checks the next model call. A refusal truncates the trial. */
  admit(kind: 'actions' | 'sessions' | 'model_calls'): boolean
  /**
   * Adds the spend of finished calls. Once a call has come to the gateway, the agent's own account is ignored.
   * An agent's calls cannot be refused, so its account stops it when a limit is reached.
   */
  report(source: UsageSource, spend: Spend): void
  /** Waits, with the clock stopped, until a paid call may be checked and made. False if the signal aborts first. */
  awaitGrant(signal: AbortSignal): Promise<boolean>
  /** Takes back an admitted model call that the provider did not answer. */
  refund(): void
  /** Counts a guess at spend that no provider stated against the limits and the budget. It is never recorded as usage. */
  estimate(tokens: number, costUsd: number): void
  /** Says that this source missed some calls, so that its totals are lower bounds. */
  markIncomplete(source: UsageSource): void
  /** Sets what the gateway adds to the usage, beside the counts. */
  describeCalls(facts: CallFacts): void
  /** Stops the trial's clock until the returned function is called. */
  pause(): () => void
  /** Names a server that the agent connects to, so that a flood of its own cannot use up the host's file descriptors. */
  countConnections(server: Server): void
}

export type CallFacts = Pick<Usage, 'served_models' | 'served_for' | 'no_reply'>

/** Writes into the trial's folder. Everything is redacted and held to its size limit, and cuts are recorded. */
export interface Evidence {
  /** Opens `logs/<name>` for appending. A log that gets no bytes leaves no file. It closes with the trial. */
  log(name: string): Log
  /** Copies a regular file to `logs/<name>`, over any earlier copy. It follows no link in the last place; walk folders with `walk`. */
  keep(name: string, file: string): Promise<void>
  /** Stores a file from which the work can be rebuilt. It is not redacted, so it must hold no secret. */
  keepWork(path: string, text: string): void
  /** Where and how another thread may write, and the way to hand in what it has kept. */
  readonly destination: Destination
  add(kept: Kept): void
  /** Records that something, named by its path in the trial's folder, was cut or left out. */
  cut(path: string, reason: string): void
  /** The id in the newest `session` line that has no parent. */
  readonly rootSession: string | null
  /** The end of `logs/stderr.log`, and then the trajectory's newest `error` line. It is not redacted. */
  readonly lastError: string
  /** A copy of a JSON value, redacted. */
  redact<Value>(value: Value): Value
  /** Appends to `trajectory.jsonl`. */
  trace(entry: TrajectoryEntry): void
  /** Redacts one more value from here on, such as a token made for this trial. */
  addSecret(value: string): void
  /** Redacts a secret that is spread over texts which will be written apart. Each continues the last, or repeats it with more. */
  redactPieces(texts: string[]): string[]
  /** How much of an unfinished text can be written by itself, with no secret cut in two. */
  settledLength(text: string): number
}

export interface Log {
  write(chunk: string | Uint8Array): void
}

export interface Destination {
  folder: string
  secrets: string[][]
}
