import { lstatSync, mkdirSync, readlinkSync, symlinkSync } from 'node:fs'
import type { TrialRecord } from '../contracts/record.ts'
import { copyFile } from '../files/chunks.ts'
import { walk } from '../files/walk.ts'
import { writeRecord } from './run-folder.ts'
import { trialFolder } from './trial-id.ts'

/** Copies a trial's evidence from one run to another, and then commits this record there. */
export function copyTrial(from: string, to: string, record: TrialRecord): void {
  const folder = trialFolder(to, record.trial_id)
  mkdirSync(folder, { recursive: true })
  for (const { path, file, dirent } of walk(trialFolder(from, record.trial_id), ({ path }) => path === 'record.json')) {
    const target = `${folder}/${path}`
    if (dirent.isDirectory()) mkdirSync(target)
    else if (dirent.isSymbolicLink()) symlinkSync(readlinkSync(file), target)
    else copyFile(file, target, lstatSync(file).mode & 0o777)
  }
  writeRecord(to, record)
}
