import type { Environment } from '../contracts/environment.ts'
import type { Step, Steps } from '../contracts/plan.ts'
import type { Evaluation, StepRecord } from '../contracts/record.ts'
import type { Work } from '../contracts/scorer.ts'
import { setStepAside } from '../evidence/attempts.ts'
import { TrialEvidence } from '../evidence/trial-evidence.ts'
import { failAs, InvalidTrial } from '../validity/invalid-trial.ts'
import { act, taskContext } from './act.ts'
import type { Attempt } from './attempt.ts'

/** What differs between a trial and a control. */
export interface StepJudge {
  keepsWork: boolean
  /** Says whether the next step starts. */
  score(work: Work, step: Step): Promise<boolean>
  /** For a step after the first that could not be made ready. No more start. */
  unready(failure: string, step: Step): Promise<void>
}

/** Takes an attempt through its task's steps in one environment. The trial's folder ends up as for the last that ran. */
export async function runSteps(
  attempt: Attempt,
  environment: Environment,
  { list }: Steps,
  judge: StepJudge,
): Promise<void> {
  for (const [index, step] of list.entries()) {
    const earlierWork = attempt.frozen
    attempt.beginStep(step)
    const failure = await step.prepare(taskContext(attempt, environment)).catch(failAs('staging_failed'))
    attempt.signal.throwIfAborted()
    const previous = list[index - 1]
    if (failure && !previous) throw new InvalidTrial('staging_failed', inStep(step, failure))
    if (failure) {
      attempt.frozen = earlierWork
      return judge.unready(failure, step)
    }
    if (previous) attempt.kept = setStepAside(attempt.folder, attempt.kept, previous.name)
    const evidence = new TrialEvidence(attempt.folder, attempt.evidence.redactor)
    const work = await act(attempt, environment, judge.keepsWork ? evidence : null).finally(() =>
      attempt.closeEvidence(evidence),
    )
    // The earlier steps' work is gone, so the trial cannot be scored again.
    if (attempt.frozen) attempt.frozen.rebuildable = false
    attempt.evidence.flush()
    if (!(await judge.score(work, step))) return
  }
}

export function reachesMinimum({ minReward }: Step, metrics: Record<string, number> | null): boolean {
  return Object.entries(minReward).every(([name, least]) => (metrics?.[name] ?? -Infinity) >= least)
}

/** The mean of the steps that have a result, in which a missing metric is 0, or else the last of them. */
export function combineSteps(steps: StepRecord[], { reward: rule }: Steps): Evaluation {
  const counted = rule === 'final' ? steps.slice(-1) : steps
  const mean = (read: (step: StepRecord) => number): number =>
    counted.reduce((sum, step) => sum + read(step), 0) / counted.length
  const names = new Set(counted.flatMap(({ metrics }) => Object.keys(metrics)))
  const faulty = steps.find(({ output_fault }) => output_fault)
  return {
    valid: true,
    reward: mean(({ reward }) => reward),
    metrics: Object.fromEntries([...names].map((name) => [name, mean(({ metrics }) => metrics[name] ?? 0)])),
    invalid_reason: null,
    output_fault: faulty ? inStep(faulty, faulty.output_fault ?? '') : null,
    details: steps.at(-1)?.details ?? null,
  }
}

export function inStep({ name }: { name: string }, text: string): string {
  return `in the step "${name}", ${text}`
}
