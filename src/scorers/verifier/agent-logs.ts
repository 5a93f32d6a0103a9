// Runs off the main thread.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Work } from '../../contracts/scorer.ts'
import { writeAtif } from '../../evidence/atif/write.ts'

/** Fills the folder that a verifier sees as `/logs/agent`. */
export function writeAgentLogs(
  folder: string,
  { finalText, trajectory }: Pick<Work, 'finalText' | 'trajectory'>,
): void {
  writeFileSync(join(folder, 'final.txt'), finalText ?? '')
  writeAtif(trajectory.file, join(folder, 'trajectory.json'), trajectory)
}
