import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs'
import type { TrialRecord } from '../contracts/record.ts'
import { copyFile } from '../files/chunks.ts'
import { walk } from '../files/walk.ts'
import { shelveAttempt } from './attempts.ts'
import { readRecord, writeRecord } from './run-folder.ts'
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

/** Moves those of these trials that are still there from one run to another. What that holds of them is shelved. */
export function moveTrials(from: string, to: string, ids: string[]): void {
  for (const id of ids) {
    const [source, target] = [trialFolder(from, id), trialFolder(to, id)]
    if (!existsSync(`${source}/record.json`)) continue
    shelveAttempt(target, readRecord(to, id))
    mkdirSync(target, { recursive: true })
    const names = readdirSync(source).filter((name) => name !== 'record.json' && name !== 'attempts')
    for (const name of [...names, 'record.json']) renameSync(`${source}/${name}`, `${target}/${name}`)
  }
}
