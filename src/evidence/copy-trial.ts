import { closeSync, lstatSync, mkdirSync, openSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import type { TrialRecord } from '../contracts/record.ts'
import { readChunks } from './chunks.ts'
import { writeRecord } from './run-folder.ts'
import { trialFolder } from './trial-id.ts'
import { walk } from './walk.ts'

/** Copies a trial's evidence from one run to another, and then commits this record there. */
export function copyTrial(from: string, to: string, record: TrialRecord): void {
  const folder = trialFolder(to, record.trial_id)
  mkdirSync(folder, { recursive: true })
  for (const { path, file, dirent } of walk(trialFolder(from, record.trial_id), ({ path }) => path === 'record.json')) {
    const target = `${folder}/${path}`
    if (dirent.isDirectory()) mkdirSync(target)
    else if (dirent.isSymbolicLink()) symlinkSync(readlinkSync(file), target)
    else copyFile(file, target)
  }
  writeRecord(to, record)
}

/** Node's own copy truncates its target, and ext4 then sends each file to the disk at once. */
function copyFile(file: string, target: string): void {
  const descriptor = openSync(target, 'wx', lstatSync(file).mode & 0o777)
  try {
    for (const chunk of readChunks(file)) writeFileSync(descriptor, chunk)
  } finally {
    closeSync(descriptor)
  }
}
