import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { loadProject, type Project } from '../config/project.ts'
import { chooseSuiteFiles } from '../config/suite-files.ts'
import type { Suite } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import { findRun, readManifest, readTrials } from '../evidence/run-folder.ts'
import { planSuites, type SuiteRequest, trialsOf } from '../plan/index.ts'
import { planSingleTrial } from '../plan/single-trial.ts'
import { type Report, readReport } from '../report/index.ts'
import { runSuites } from '../run/experiment.ts'
import { runSettings } from '../run/settings.ts'
import type { ExperimentOptions, PlannedTrial, RunResult, Suites } from './types.ts'

export async function planTrials(suites: Suites, { cwd = '.' }: ExperimentOptions): Promise<PlannedTrial[]> {
  const project = await loadProject(resolve(cwd))
  const planned = await planSuites(project, requestsFor(project, suites, resolve(cwd)))
  return planned.flatMap(trialsOf).map(({ id, suite, cell, repetition }) => {
    const { task, agent, treatment, digest } = cell
    return { id, suite: suite.name, task: task.id, agent: agent.name, treatment: treatment.name, repetition, digest }
  })
}

export async function runExperiment(suites: Suites, options: ExperimentOptions): Promise<RunResult> {
  const cwd = resolve(options.cwd ?? '.')
  const project = await loadProject(cwd)
  return run(
    project,
    await planSuites(project, requestsFor(project, suites, cwd), runSettings(project, options)),
    options,
  )
}

export async function runTrial(trial: TrialOptions, options: ExperimentOptions): Promise<TrialRecord> {
  const cwd = resolve(options.cwd ?? '.')
  const project = await loadProject(cwd)
  const { suite } = await planSingleTrial(project, trial, { name: 'local', folder: cwd })
  const [record] = (await run(project, [suite], options)).records
  if (!record) throw options.signal?.reason ?? new Error('the trial was not run')
  return record
}

export async function readRun(run: string | undefined, { cwd = '.' }: ExperimentOptions): Promise<RunResult> {
  const isFolder = run !== undefined && existsSync(resolve(cwd, run))
  const folder = isFolder ? findRun(cwd, resolve(cwd, run)) : findRun((await loadProject(resolve(cwd))).root, run)
  return withRecords(readReport(folder, readManifest(folder)))
}

async function run(
  project: Project,
  suites: Suite[],
  { cwd = '.', out, signal, onRecord, ...given }: ExperimentOptions,
): Promise<RunResult> {
  const settings = runSettings(project, { ...given, out: out && resolve(cwd, out) })
  return withRecords(
    await runSuites(suites, settings, { signal, onTrial: (_, record) => record && onRecord?.(record) }),
  )
}

function requestsFor(project: Project, suites: Suites, cwd: string): SuiteRequest[] {
  const items = suites === undefined ? [] : [suites].flat()
  const words = items.filter((item) => typeof item === 'string')
  const values = items.filter((item) => typeof item !== 'string').map((value) => ({ value, folder: cwd }))
  return [...(suites === undefined || words.length > 0 ? chooseSuiteFiles(project, words, cwd) : []), ...values]
}

function withRecords(report: Report): RunResult {
  const trials = report.manifest.suites.flatMap((suite) => [...readTrials(report.folder, suite)])
  return { ...report, records: trials.flatMap(({ record }) => record ?? []) }
}
