// Runs off the main thread.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { TrialRecord } from '../contracts/record.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { writePack } from './pack.ts'
import { PACK_FILE } from './page-data.ts'

/** @public Another thread calls it by name. */
export async function writePacks(trials: [run: string, record: TrialRecord][]): Promise<void> {
  for (const [run, record] of trials) await writePack(run, record).catch(() => {})
}

export function hasPack(run: string, { trial_id }: TrialRecord): boolean {
  return existsSync(join(trialFolder(run, trial_id), PACK_FILE))
}
