import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { MANIFEST_SCHEMA, type RunManifest, type SuiteManifest } from '../contracts/manifest.ts'
import { RECORD_SCHEMA, type TaskKind, type TrialRecord } from '../contracts/record.ts'
import type { Tags } from '../contracts/task.ts'
import { writeWhole } from '../files/write-whole.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { violations } from '../input/validate.ts'
import { MANIFEST_SHAPE, RECORD_SHAPE } from './stored-shapes.ts'
import { trialFolder, trialId } from './trial-id.ts'
import { writeRecordJson } from './write-small.ts'

export const LEDGER_FILE = 'spend.tsv'

export const REWARDS_FILE = 'rewards.json'

/** Written from the records when a run ends. */
const REPORT_FILES = ['records.jsonl', 'junit.xml', 'summary.json', 'summary.md', 'report.html', REWARDS_FILE]

/** All that a run writes into its folder. */
export const RUN_FILES = ['manifest.json', ...REPORT_FILES, LEDGER_FILE, 'trials']

export function removeReports(run: string): void {
  for (const name of REPORT_FILES) rmSync(join(run, name), { force: true })
}

/** For a run that no process holds. */
export function wasKilled({ status, was_killed }: RunManifest): boolean {
  return status === 'running' || was_killed === true
}

export function runsFolder(root: string): string {
  return join(root, '.aec', 'runs')
}

/** Where a project keeps files that runs need only while they go on, from its root. `aec clean` removes the old ones. */
export const PASSING_FILES = { recordings: '.aec/recordings', logs: '.aec/logs' } as const

/** The real path of a run, given its folder or its id. By default, the project's latest. */
export function findRun(root: string, run?: string): string {
  const folder = run && (existsSync(run) || run.includes('/')) ? run : join(runsFolder(root), run ?? 'latest')
  // The user has named this folder, so `readManifest` gets to say what is wrong with a manifest that is there.
  if (!existsSync(join(folder, 'manifest.json')) || !existsSync(join(folder, 'trials')))
    throw new ConfigError({ file: folder, message: 'holds no run: it has no manifest.json and trials/' })
  return realpathSync(folder)
}

export function writeManifest(run: string, manifest: RunManifest): void {
  mkdirSync(join(run, 'trials'), { recursive: true })
  writeWhole(join(run, 'manifest.json'), `${JSON.stringify(manifest, null, 2)}\n`)
}

export function readManifest(run: string): RunManifest {
  return readStored(join(run, 'manifest.json'), MANIFEST_SCHEMA, MANIFEST_SHAPE)
}

export function writeRecord(run: string, record: TrialRecord): void {
  writeRecordJson(trialFolder(run, record.trial_id), JSON.stringify(record))
}

export function readRecord(run: string, id: string): TrialRecord | null {
  const file = join(trialFolder(run, id), 'record.json')
  return existsSync(file) ? withLaterFields(readStored(file, RECORD_SCHEMA, RECORD_SHAPE)) : null
}

/** Fills in what the first release did not record. It ran every trial on the host, and kept only the reward. */
function withLaterFields(stored: TrialRecord): TrialRecord {
  if (stored.environment) return stored
  const { evaluation, frozen } = stored
  return {
    ...stored,
    environment: { kind: 'host' },
    evaluation: { ...evaluation, metrics: evaluation.reward === null ? null : { reward: evaluation.reward } },
    frozen: frozen && { ...frozen, rebuildable: false, answer_file: null },
  }
}

/** A trial that a run set out to do. */
export interface PlannedTrial {
  id: string
  task: string
  agent: string
  treatment: string
  repetition: number
  kind?: TaskKind
  tags?: Tags
  /** Null if it has not run, or only under other digests than the manifest's. */
  record: TrialRecord | null
  /** True if it has no record because an early stop made it needless. */
  skipped: boolean
  /** True if it has no record, and an attempt at it has left files. */
  started?: boolean
}

/** A suite's trials in plan order, one record in memory at a time. */
export function* readTrials(run: string, suite: SuiteManifest): Generator<PlannedTrial> {
  const selection = suite.selection && new Set(suite.selection)
  const needless = new Set(suite.skipped)
  for (const task of suite.tasks) {
    for (const [arm, { agent, treatment }] of suite.arms.entries()) {
      for (let repetition = 1; repetition <= suite.repetitions; repetition++) {
        const id = trialId(suite.name, task.id, agent, treatment, repetition)
        if (selection && !selection.has(id)) continue
        const stored = readRecord(run, id)
        const current =
          stored?.digest === task.trial_digests[arm] && stored?.task.verifier_digest === task.verifier_digest
        const record = current ? stored : null
        // Tags are in no digest, so a resume keeps a record whose task has other tags by now.
        const { kind, tags } = task
        if (record) record.task.tags = tags
        const skipped = !record && needless.has(id)
        const started = !stored && existsSync(trialFolder(run, id))
        yield { id, task: task.id, agent, treatment, repetition, kind, tags, record, skipped, started }
      }
    }
  }
}

function readStored<Stored extends { schema: string }>(file: string, schema: Stored['schema'], shape: object): Stored {
  let stored: Stored | null
  try {
    stored = JSON.parse(readFileSync(file, 'utf8'))
  } catch (error) {
    throw new ConfigError({ file, message: `is damaged: ${messageOf(error)}` })
  }
  if (stored?.schema !== schema)
    throw new ConfigError({ file, message: `has the format "${stored?.schema}"; this release reads "${schema}"` })
  const [violation] = violations(shape, stored, 1)
  if (violation) throw new ConfigError({ file, message: `is damaged: ${violation.message}` })
  return stored
}
