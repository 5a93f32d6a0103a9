import type { SuiteManifest } from '../contracts/manifest.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialKey } from '../evidence/reward-table.ts'
import { GateTally } from './tally.ts'
import { termsOf } from './terms.ts'

/** Tells the scheduler which trials a gate no longer needs. Those in flight finish, and change no verdict. */
export interface EarlyStop {
  note(trial: Trial, record: TrialRecord): void
  /** If true, the trial is listed as skipped in the manifest. */
  skips(trial: Trial): boolean
}

/** For a submission of all of a suite's trials. Null if its gate, if any, cannot stop early. */
export function earlyStopOf(suite: SuiteManifest): EarlyStop | null {
  if (!suite.gate?.sequential) return null
  const terms = termsOf(suite, suite.gate)
  if ('reason' in terms.basis) return null
  const tally = new GateTally(suite, terms.basis, terms)
  return {
    note: (trial, record) => tally.add(keyOf(trial), record),
    skips(trial) {
      if (!tally.isNeedless(keyOf(trial))) return false
      suite.skipped.push(trial.id)
      return true
    },
  }
}

function keyOf({ cell, repetition }: Trial): TrialKey {
  return { task: cell.task.id, agent: cell.agent.name, treatment: cell.treatment.name, repetition }
}
