import type { Suite } from '../../contracts/plan.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import type { ReplayOrder } from '../../contracts/replay.ts'
import type { Total } from '../../evidence/ledger.ts'
import { digestOf } from '../../files/digest.ts'
import type { Account } from '../budget.ts'

/** How often each side makes itself heard. */
export const BEAT_MS = 1000
/** A side that has been silent for this long is taken for dead. */
export const LEASE_MS = 10_000

/** A job on the queue. It holds only names and digests: files and records travel through the store. */
export interface Ticket {
  runId: string
  /** A resumed run has the same id and another scheduler. */
  scheduler: string
  /** The run's `.queue` folder, if that is the store. */
  sharedFolder: string | null
  /** The suite's file, relative to the project's root. */
  file: string
  suite: string
  arm: string
  trialId: string
  digest: string
  verifierDigest: string
  pricingDigest: string
  /** The most that the suite may spend in this run. */
  budgetUsd: number | null
  attempt: number
  /** The trial's folder, relative to the run's. */
  folder: string
  /** True if the store holds a parcel for the job, with earlier work or calls. */
  hasInput: boolean
  pass?: ReplayOrder['pass']
}

/** What a worker says of a job, as its progress. */
export type Progress = { worker: string } & ({ refusal: string } | Claim)

export interface Claim {
  /** Names this worker's hold on the job, in the ledger and in the store. */
  lease: string
  /** BullMQ's, for the job's lock. */
  token: string
}

/** The head of a job's parcel for its worker. */
export interface Input {
  previous: TrialRecord | null
}

/** The head of each parcel from a worker. Only the last of a finished attempt has a record. */
export interface News extends Account {
  folder: string
  /** All that has been spent under the lease. */
  total: Total
  record?: TrialRecord | null
}

/** The scheduler's word in the store. While it cannot reach Redis, this keeps its workers' leases going. */
export interface Notice {
  scheduler: string
  serial: number
  /** By lease: the most that may be spent under it in all, and whether its trial has been cancelled. */
  leases: Record<string, { most: number | null; isCancelled: boolean }>
}

/** The names of a run's parcels. */
export const NAMES = {
  notice: 'notice',
  input: (jobId: string) => `${jobId}.input`,
  /** Numbered from 1. Each holds what is new since the last. */
  news: (lease: string, number: number) => `${lease}.${number}`,
  result: (lease: string) => `${lease}.result`,
  /** What was spent under a lease that has been lost. */
  bill: (lease: string) => `${lease}.bill`,
}

/** In an input parcel, the baseline's calls for the trial. */
export const BASELINE_TAPE = 'baseline-tape.jsonl'

/** A worker that priced calls differently, or did not know of the budget, would charge it too little. */
export function pricingDigestOf({ config }: Suite): string {
  return digestOf([config.prices ?? {}, Boolean(config.budget)])
}
