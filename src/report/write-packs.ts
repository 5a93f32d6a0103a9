// Runs off the main thread.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { trialFolder } from '../evidence/trial-id.ts'
import { writePack } from './pack.ts'
import { PACK_FILE } from './page-data.ts'

/**
 * The page can do without a pack, so one that cannot be written costs no result.
 * @public Another thread calls it by name.
 */
export async function packTrial(run: string, id: string): Promise<void> {
  try {
    await writePack(run, JSON.parse(readFileSync(join(trialFolder(run, id), 'record.json'), 'utf8')))
  } catch {}
}

export function hasPack(run: string, id: string): boolean {
  return existsSync(join(trialFolder(run, id), PACK_FILE))
}
