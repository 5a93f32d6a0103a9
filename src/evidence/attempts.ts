import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { TrialRecord } from '../contracts/record.ts'
import { writeWhole } from './run-folder.ts'

/** Moves what a trial's folder holds into `attempts/N`, and gives the number of the next attempt. */
export function shelveAttempt(folder: string, record: TrialRecord | null): number {
  if (!existsSync(folder)) return 1
  const names = readdirSync(folder)
  const shelved = names.includes('attempts') ? readdirSync(join(folder, 'attempts')).map(Number).filter(Boolean) : []
  const evidence = names.filter((name) => name !== 'attempts' && name !== 'record.json')
  const last = Math.max(0, ...shelved)
  if (!record && evidence.length === 0) return last + 1

  const attempt = record?.attempt ?? last + 1
  const shelf = join(folder, 'attempts', String(attempt))
  mkdirSync(shelf, { recursive: true })
  // The record goes first, so that a kill in between never leaves a record without its evidence.
  if (record) renameSync(join(folder, 'record.json'), join(shelf, 'attempt.json'))
  else writeWhole(join(shelf, 'attempt.json'), `${JSON.stringify({ attempt, interrupted: true })}\n`)
  for (const name of evidence) move(join(folder, name), join(shelf, name))
  return Math.max(attempt, last) + 1
}

/** Shelves a copy of the record and the verifier's logs. The agent's work stays, to be verified again. */
export function shelveVerification(folder: string, record: TrialRecord): number {
  const shelf = join(folder, 'attempts', String(record.attempt))
  mkdirSync(join(shelf, 'logs'), { recursive: true })
  writeWhole(join(shelf, 'attempt.json'), `${JSON.stringify(record)}\n`)
  const logs = join(folder, 'logs', 'verifier')
  if (existsSync(logs)) move(logs, join(shelf, 'logs', 'verifier'))
  return record.attempt + 1
}

/** Merges folders. A file that is shelved already is the attempt's own; the other is from a cut-off verification. */
function move(from: string, to: string): void {
  if (!existsSync(to)) renameSync(from, to)
  else if (from.endsWith('/logs')) for (const name of readdirSync(from)) move(join(from, name), join(to, name))
  rmSync(from, { recursive: true, force: true })
}
