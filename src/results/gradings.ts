import type { SuiteManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { readRecord, readTrials } from '../evidence/run-folder.ts'

/** How two runs scored the same work. */
export interface Gradings {
  /** The trials whose work both runs hold. */
  trials: number
  /** Those that differ in their reward or in a metric that both have. */
  disagreements: Disagreement[]
}

export interface Disagreement {
  trial: string
  before: Grade
  after: Grade
}

type Grade = Pick<TrialRecord['evaluation'], 'reward' | 'metrics' | 'invalid_reason' | 'details'>

/** Null unless one run is the other's work scored again. */
export function compareGradings(before: string, after: string, suite: SuiteManifest): Gradings | null {
  const gradings: Gradings = { trials: 0, disagreements: [] }
  for (const { id, record } of readTrials(after, suite)) {
    const old = record?.frozen && readRecord(before, id)
    if (!record || !old || !isSameWork(old, record)) continue
    gradings.trials++
    const [first, second] = [gradeOf(old), gradeOf(record)]
    if (first.reward !== second.reward || changedMetrics(first, second).length > 0)
      gradings.disagreements.push({ trial: id, before: first, after: second })
  }
  return gradings.trials > 0 ? gradings : null
}

export function changedMetrics({ metrics: before }: Grade, { metrics: after }: Grade): string[] {
  return Object.keys(before ?? {}).filter((name) => after && name in after && after[name] !== before?.[name])
}

function isSameWork(a: TrialRecord, b: TrialRecord): boolean {
  return a.digest === b.digest && a.timing.started_at === b.timing.started_at && a.frozen?.digest === b.frozen?.digest
}

function gradeOf({ evaluation: { reward, metrics, invalid_reason, details } }: TrialRecord): Grade {
  return { reward, metrics, invalid_reason, details }
}
