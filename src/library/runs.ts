import { resolve } from 'node:path'
import { chooseSuiteFiles, type SuiteFile } from '../config/choose-suites.ts'
import { loadProject } from '../config/project.ts'
import type { Suite } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import { readTrials } from '../evidence/run-folder.ts'
import { ConfigError } from '../input/errors.ts'
import { planSuites, type SuiteRequest, trialsOf } from '../plan/index.ts'
import { planSingleTrial } from '../plan/single-trial.ts'
import { runSuites } from '../run/experiment.ts'
import { chooseWork } from '../run/resumed.ts'
import type { RunOptions } from '../run/run.ts'
import { settingsOf } from './options.ts'
import type { ExperimentOptions, PlannedTrial, RunResult, Suites } from './types.ts'

export async function planTrials(suites: Suites, options: ExperimentOptions): Promise<PlannedTrial[]> {
  const cwd = resolve(options.cwd ?? '.')
  const project = await loadProject(cwd)
  const planned = await planSuites(
    project,
    requestsFor(suites, cwd, (words) => chooseSuiteFiles(project, words, cwd)),
  )
  return planned.flatMap(trialsOf).map(({ id, suite, cell, repetition }) => {
    const { task, agent, treatment, digest } = cell
    return { id, suite: suite.name, task: task.id, agent: agent.name, treatment: treatment.name, repetition, digest }
  })
}

export async function runExperiment(suites: Suites, options: ExperimentOptions): Promise<RunResult> {
  const cwd = resolve(options.cwd ?? '.')
  const project = await loadProject(cwd)
  const settings = settingsOf(project, options)
  const requests = requestsFor(suites, cwd, (words) => {
    const { files, shard } = chooseWork(project, words, cwd, settings)
    settings.shard = shard
    return files
  })
  return run(await planSuites(project, requests, settings), settings, options)
}

export async function runTrial(trial: TrialOptions, options: ExperimentOptions): Promise<TrialRecord> {
  const cwd = resolve(options.cwd ?? '.')
  const project = await loadProject(cwd)
  const settings = settingsOf(project, options)
  const { id, suite } = await planSingleTrial(project, trial, { name: 'local', folder: cwd })
  const { records } = await run([suite], settings, options)
  // A resumed run may hold other trials too.
  const record = records.find(({ trial_id }) => trial_id === id)
  if (!record) throw options.signal?.reason ?? new Error('the trial was not run')
  return record
}

async function run(suites: Suite[], settings: RunOptions, { signal, onRecord }: ExperimentOptions): Promise<RunResult> {
  const report = await runSuites(suites, settings, { signal, onTrial: (_, record) => record && onRecord?.(record) })
  const trials = report.manifest.suites.flatMap((suite) => [...readTrials(report.folder, suite)])
  return { ...report, records: trials.flatMap(({ record }) => record ?? []) }
}

function requestsFor(suites: Suites, cwd: string, filesFor: (words: string[]) => SuiteFile[]): SuiteRequest[] {
  if (suites === undefined) return filesFor([])
  const items = [suites].flat()
  if (items.length === 0) throw new ConfigError("the list of suites is empty. Leave it out for all of the project's.")
  const words = items.filter((item) => typeof item === 'string')
  const values = items.filter((item) => typeof item !== 'string').map((value) => ({ value, folder: cwd }))
  return [...(words.length > 0 ? filesFor(words) : []), ...values]
}
