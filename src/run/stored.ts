import { renameSync } from 'node:fs'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { copyTrial } from '../evidence/copy-trial.ts'
import { readRecord } from '../evidence/run-folder.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { ConfigError } from '../input/errors.ts'

/** True if the record's agent did what this trial's would, with no person's help, and left something to score. */
export function hasUsableOutput(record: TrialRecord | null, { cell }: Trial): record is TrialRecord {
  return record?.digest === cell.digest && record.frozen !== null && !record.isolation.intervened
}

/** True if the record answers this very trial. */
export function isFinal(record: TrialRecord, trial: Trial): boolean {
  return (
    hasUsableOutput(record, trial) &&
    record.evaluation.valid &&
    record.task.verifier_digest === trial.cell.verifierDigest
  )
}

/** A damaged record counts as none, so that its trial runs again. */
export function storedRecord(run: string, trial: Trial): TrialRecord | null {
  try {
    return readRecord(run, trial.id)
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    const file = `${trialFolder(run, trial.id)}/record.json`
    renameSync(file, `${file}.damaged`)
    return null
  }
}

/** Copies an unchanged trial from the newest of some earlier runs that has it. */
export function copyFromEarlier(earlier: string[], run: string, runId: string, trial: Trial): TrialRecord | null {
  for (const source of earlier.toReversed()) {
    const record = storedRecord(source, trial)
    if (!hasUsableOutput(record, trial)) continue
    const copy = { ...record, run_id: runId }
    copyTrial(source, run, copy)
    return copy
  }
  return null
}
