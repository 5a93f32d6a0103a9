import type { TrialRecord } from '../contracts/record.ts'
import { readManifest } from '../evidence/run-folder.ts'
import { readReport } from '../results/judge-run.ts'
import { chosenRun } from '../run/chosen-run.ts'
import type { ExperimentOptions, RunResult } from './types.ts'

export async function readRun(run: string | undefined, { cwd }: ExperimentOptions): Promise<RunResult> {
  const folder = await chosenRun(run, 'all', cwd)
  const records: TrialRecord[] = []
  const report = readReport(folder, readManifest(folder), (_, { record }) => record && records.push(record))
  return { ...report, records }
}
