import { renameSync } from 'node:fs'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { recoverUnscored } from '../evidence/attempts.ts'
import { copyTrial } from '../evidence/copy-trial.ts'
import { readRecord } from '../evidence/run-folder.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { ConfigError } from '../input/errors.ts'
import { CAUSES } from '../validity/causes.ts'

/** True if the record's agent did what this trial's would, with no person's help, and left work to score. */
export function hasUsableOutput(record: TrialRecord | null, { cell }: Trial): record is TrialRecord {
  return (
    record?.digest === cell.digest &&
    !record.isolation.intervened &&
    (record.frozen !== null || record.evaluation.valid)
  )
}

/** True if the record stands as it is: it is valid, or only its scoring failed and its work cannot be scored again. */
export function isFinal(record: TrialRecord, trial: Trial): boolean {
  if (!hasUsableOutput(record, trial) || record.task.verifier_digest !== trial.cell.verifierDigest) return false
  const reason = record.evaluation.invalid_reason
  return !reason || (CAUSES[reason.code].owner === 'scorer' && !record.frozen?.rebuildable)
}

/** A damaged record counts as none, so that its trial runs again. */
export function storedRecord(run: string, trial: Trial): TrialRecord | null {
  try {
    recoverUnscored(trialFolder(run, trial.id))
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
