import { renameSync } from 'node:fs'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { recoverUnscored } from '../evidence/attempts.ts'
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

/** The newest of some earlier runs that has this trial unchanged, and its record as this run would keep it. */
export function findEarlier(
  earlier: string[],
  runId: string,
  trial: Trial,
): { run: string; record: TrialRecord } | null {
  for (const run of earlier.toReversed()) {
    const record = storedRecord(run, trial)
    if (hasUsableOutput(record, trial)) return { run, record: { ...record, run_id: runId } }
  }
  return null
}
