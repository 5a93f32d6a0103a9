import { existsSync, renameSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { recoverUnscored } from '../evidence/attempts.ts'
import { readRecord } from '../evidence/run-folder.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { TAPES } from '../gateway/replay/tape-files.ts'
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
  const reason = record.evaluation.invalid_reason
  if (record.digest !== trial.cell.digest || record.task.verifier_digest !== trial.cell.verifierDigest) return false
  // To run a miss of the free pass again would give bad luck a second chance.
  if (reason?.code === 'needs_live_call') return record.replay?.pass === 'free'
  if (!hasUsableOutput(record, trial)) return false
  return !reason || (CAUSES[reason.code].owner === 'scorer' && !record.frozen?.rebuildable)
}

/** A damaged record counts as none, so that its trial runs again. */
export function storedRecord(run: string, trial: Trial): TrialRecord | null {
  const folder = trialFolder(run, trial.id)
  if (!existsSync(folder)) return null
  try {
    recoverUnscored(folder)
    return readRecord(run, trial.id)
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    const file = `${folder}/record.json`
    renameSync(file, `${file}.damaged`)
    return null
  }
}

/** The newest of some earlier runs that has this trial unchanged, and its record as this run would keep it. */
export function findEarlier(
  earlier: string[],
  runId: string,
  trial: Trial,
  accepts: (trial: Trial, record: TrialRecord) => boolean,
): { run: string; record: TrialRecord } | null {
  for (const run of earlier.toReversed()) {
    const record = storedRecord(run, trial)
    if (hasUsableOutput(record, trial) && accepts(trial, record)) return { run, record: { ...record, run_id: runId } }
  }
  return null
}

/** A valid trial's calls are of no more use, unless a baseline may be recorded from them. */
export async function dropSpentTapes(folder: string, { suite }: Trial, { evaluation }: TrialRecord): Promise<void> {
  const tapes = join(folder, TAPES)
  if (evaluation.valid && !suite.config.gate?.baseline && existsSync(tapes))
    await rm(tapes, { recursive: true, force: true })
}
