import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import type { ExperimentOptions, PlannedTrial, RunResult, Suites } from './types.ts'

// Configs, worlds and harnesses import the package only to define things, so the runner loads on first use.

/** Checks suites and lists their trials. It spends nothing. */
export async function planTrials(
  suites?: Suites,
  options: Pick<ExperimentOptions, 'cwd'> = {},
): Promise<PlannedTrial[]> {
  return (await import('./runs.ts')).planTrials(suites, options)
}

/** Runs suites as `aec run` does, and leaves the same files. */
export async function runExperiment(suites?: Suites, options: ExperimentOptions = {}): Promise<RunResult> {
  return (await import('./runs.ts')).runExperiment(suites, options)
}

/** Runs one trial, as a run of its own. */
export async function runTrial(trial: TrialOptions, options: ExperimentOptions = {}): Promise<TrialRecord> {
  return (await import('./runs.ts')).runTrial(trial, options)
}

/** Opens a run by its folder, id or package; by default, the latest. It may be unfinished. */
export async function readRun(run?: string, options: Pick<ExperimentOptions, 'cwd'> = {}): Promise<RunResult> {
  return (await import('./read-run.ts')).readRun(run, options)
}
