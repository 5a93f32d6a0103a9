import { once, setMaxListeners } from 'node:events'
import { rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Project } from '../../config/project.ts'
import type { Executor, Link } from '../../contracts/executor.ts'
import type { RunManifest, TaskManifest } from '../../contracts/manifest.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { dropIdleCopies } from '../../environments/host/copies.ts'
import { readManifest, readTrials, writeManifest, writeRecord } from '../../evidence/run-folder.ts'
import { trialFolder } from '../../evidence/trial-id.ts'
import { offThread } from '../../files/off-thread.ts'
import { isWithin, list } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { writeReports } from '../../report/index.ts'
import { packTrial } from '../../report/write-packs.ts'
import type { Report } from '../../results/judge-run.ts'
import { invalid } from '../../trial/record.ts'
import { nextTry } from '../../validity/causes.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { Ledger } from '../budget.ts'
import { localExecutor } from '../local-executor.ts'
import { isLive, lockRun } from '../lock.ts'
import { gitState } from '../manifest.ts'
import { chooseFolder, newRunId, refuseToOverwrite } from '../place.ts'
import { Progress } from '../progress.ts'
import { DEFAULT_CONCURRENCY } from '../settings.ts'
import { planRegradings, type Regrading } from './plan.ts'

const SCORERS_LOGS = /^verifier(-\d+)?$/

const copier = offThread<typeof import('../../evidence/copy-trial.ts')>('evidence/copy-trial.ts')

export interface RescoreOptions {
  out: string
  /** A suite file, in place of those that the run names. */
  suite?: string
  concurrency?: number
  signal: AbortSignal
  onStart?(progress: Progress): void
}

interface Rescoring {
  from: string
  to: string
  runId: string
  executor: Executor
  ledger: Ledger
  signal: AbortSignal
}

/** Scores a run's stored work with today's scorers, into a new run. It starts no agent, and leaves the first run alone. */
export async function rescoreRun(project: Project, from: string, options: RescoreOptions): Promise<Report> {
  const { out, signal, concurrency = DEFAULT_CONCURRENCY } = options
  if (await isLive(from)) throw new ConfigError({ file: from, message: 'is in use by a run that is still going' })
  if (isWithin(resolve(out), from))
    throw new ConfigError({ file: resolve(out), message: 'lies in the run that is scored' })
  const stored = readManifest(from)
  const regradings = await planRegradings(project, stored, out, options.suite && resolve(options.suite))
  const runId = newRunId()
  const to = chooseFolder(project.root, runId, out, false)
  refuseToOverwrite(to)
  const lock = await lockRun(to)
  const manifest: RunManifest = {
    ...stored,
    run_id: runId,
    scored_from: stored.run_id,
    status: 'running',
    started_at: new Date().toISOString(),
    ended_at: null,
    git: await gitState(project.root, to),
    suites: regradings.map(({ manifest }) => manifest),
  }
  writeManifest(to, manifest)
  setMaxListeners(0, signal)
  const rescoring = { from, to, runId, executor: localExecutor(signal), ledger: new Ledger(to), signal }
  const progress = new Progress(rescoring.ledger)
  for (const { selection, tasks, arms, repetitions } of stored.suites)
    progress.planned += selection?.length ?? tasks.length * arms.length * repetitions
  options.onStart?.(progress)
  for (const regrading of regradings) {
    const tasks = new Map(regrading.manifest.tasks.map((task) => [task.id, task]))
    const trials = readTrials(from, regrading.stored)
    const lane = async (): Promise<void> => {
      for (const { record, task } of trials) {
        if (signal.aborted) return
        if (record) progress.count(await rescore(record, tasks.get(task) as TaskManifest, regrading, rescoring), false)
        else progress.planned--
      }
    }
    await Promise.all(Array.from({ length: concurrency }, lane))
  }
  dropIdleCopies()
  const status = signal.aborted || stored.status !== 'completed' ? 'cancelled' : 'completed'
  writeManifest(to, { ...manifest, status, ended_at: new Date().toISOString() })
  const report = writeReports(to)
  await once(lock.close(), 'close')
  return report
}

async function rescore(
  stored: TrialRecord,
  { verifier_digest, tags }: TaskManifest,
  regrading: Regrading,
  rescoring: Rescoring,
): Promise<TrialRecord> {
  const { from, to, runId } = rescoring
  const hasWork = stored.frozen !== null || stored.evaluation.valid
  const copy = { ...stored, run_id: runId, task: { ...stored.task, verifier_digest, tags } }
  const without = (reason: InvalidTrial): TrialRecord => ({
    ...copy,
    evaluation: invalid(reason),
    isolation: { ...copy.isolation, benchmark_valid: false },
    artefacts: copy.artefacts.filter(({ path }) => !path.startsWith('logs/verifier')),
  })
  // The old score never stands in the new run, even if that is killed.
  const unscored = hasWork ? without(new InvalidTrial('interrupted', 'the run ended before the work was scored')) : copy
  await copier.copyTrial(from, to, unscored)
  const scored = hasWork ? await scoreAgain(unscored, regrading, rescoring) : unscored
  const record =
    scored instanceof InvalidTrial ? { ...without(scored), steps: undefined } : { ...scored, task: copy.task }
  writeRecord(to, record)
  await packTrial(to, record.trial_id)
  return record
}

async function scoreAgain(
  unscored: TrialRecord,
  { today, cells, stored }: Regrading,
  { to, runId, executor, ledger, signal }: Rescoring,
): Promise<TrialRecord | InvalidTrial> {
  const { trial_id: id, repetition, attempt, agent, treatment } = unscored
  const folder = trialFolder(to, id)
  const dropLogs = (): void => {
    for (const { name } of list(join(folder, 'logs')).filter(({ name }) => SCORERS_LOGS.test(name)))
      rmSync(join(folder, 'logs', name), { recursive: true })
  }
  dropLogs()
  if (!unscored.frozen?.rebuildable) return new InvalidTrial('not_rebuildable', whyNotRebuildable(unscored))
  const ofTask = cells.get(unscored.task.id) ?? []
  const own = ofTask.filter((cell) => cell.agent.name === agent.name && cell.agent.harness === agent.harness)
  const cell = own.find((one) => one.treatment.name === treatment.name) ?? own[0] ?? ofTask[0]
  if (!cell) return new InvalidTrial('input_changed', 'its task has changed since, or is no longer in the suite')
  const names = { agent: { ...cell.agent, name: agent.name }, treatment: { ...cell.treatment, name: treatment.name } }
  const trial = { id, repetition, suite: { ...today, name: stored.name }, cell: { ...cell, ...names } }
  const link: Link = { signal, budget: ledger.budgetOf(trial, 1) }
  let record: TrialRecord | null = unscored
  for (let tries = 0; record && tries <= today.retries && !signal.aborted; tries++) {
    const code = record.evaluation.invalid_reason?.code
    if (!code || !nextTry(code, true)) break
    dropLogs()
    record = await executor.run({ runId, trial, folder, attempt, previous: record, asksAfresh: true }, link)
  }
  return record ?? new InvalidTrial('not_rebuildable', 'its stored work is damaged, or no longer fits its task')
}

function whyNotRebuildable({ cuts, task, environment, steps }: TrialRecord): string {
  const stated = cuts.find(({ reason }) => reason.includes('cannot be rebuilt'))?.reason
  const usual =
    (task.kind === 'world' && 'a world is scored as it is played') ||
    (steps && 'the work of its earlier steps is gone') ||
    (environment.kind === 'image' && "its image's system files and servers were not kept")
  return stated ?? `the work cannot be rebuilt, since ${usual || 'its run did not keep all that it left'}`
}
