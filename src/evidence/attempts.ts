import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, unlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Kept, TrialRecord } from '../contracts/record.ts'
import { list } from '../files/paths.ts'
import { writeWhole } from '../files/write-whole.ts'

const UNSCORED_FILE = 'unscored.json'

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
  for (const { name } of list(join(folder, 'logs')).filter(({ name }) => /^verifier(-\d+)?$/.test(name)))
    move(join(folder, 'logs', name), join(shelf, 'logs', name))
  return record.attempt + 1
}

/** Moves the logs of a verifier's run to `logs/verifier-N`, so that `logs/verifier` is always the run that counted. */
export function setVerifierLogsAside(folder: string, kept: Kept, run: number): Kept {
  const logs = join(folder, 'logs', 'verifier')
  if (existsSync(logs)) renameSync(logs, `${logs}-${run}`)
  return withPaths(kept, (path) => path.replace(/^logs\/verifier(?=\/|$)/, `$&-${run}`))
}

/** Moves the work and the scorers' logs of a finished step to `steps/NAME`. `kept` has none of the agent's open logs. */
export function setStepAside(folder: string, kept: Kept, name: string): Kept {
  const isNew = (path: string): boolean => !path.startsWith('steps/')
  const tops = kept.artefacts.flatMap(({ path }) => (isNew(path) ? path.replace(/^((logs\/)?[^/]+).*/s, '$1') : []))
  for (const top of new Set([...tops, 'output', 'artifacts'])) {
    if (!existsSync(join(folder, top))) continue
    const to = join(folder, 'steps', name, top)
    mkdirSync(dirname(to), { recursive: true })
    renameSync(join(folder, top), to)
  }
  return withPaths(kept, (path) => (isNew(path) ? `steps/${name}/${path}` : path))
}

function withPaths(kept: Kept, change: (path: string) => string): Kept {
  const moved = <Item extends { path: string }>(item: Item): Item => ({ ...item, path: change(item.path) })
  return { artefacts: kept.artefacts.map(moved), cuts: kept.cuts.map(moved) }
}

/** Saves the record that an attempt would have if it ended now, when its agent is done and its work is not yet scored. */
export function writeUnscored(folder: string, record: TrialRecord): void {
  writeWhole(join(folder, UNSCORED_FILE), `${JSON.stringify(record)}\n`)
}

/** Makes that the trial's record, if the attempt was cut off before it had another. */
export function recoverUnscored(folder: string): void {
  const [unscored, record] = [join(folder, UNSCORED_FILE), join(folder, 'record.json')]
  if (existsSync(unscored) && !existsSync(record)) renameSync(unscored, record)
}

export function readUnscored(folder: string): TrialRecord | undefined {
  const file = join(folder, UNSCORED_FILE)
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined
}

export function dropUnscored(folder: string): void {
  const file = join(folder, UNSCORED_FILE)
  if (existsSync(file)) unlinkSync(file)
}

/** Merges folders. A file that is shelved already is the attempt's own; the other is from a cut-off verification. */
function move(from: string, to: string): void {
  if (!existsSync(to)) renameSync(from, to)
  else if (from.endsWith('/logs')) for (const name of readdirSync(from)) move(join(from, name), join(to, name))
  rmSync(from, { recursive: true, force: true })
}
