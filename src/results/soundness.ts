import type { RunManifest } from '../contracts/manifest.ts'
import type { TrialRecord } from '../contracts/record.ts'
import { COMPETENT_REWARD } from '../contracts/world.ts'
import { diagnose } from '../evidence/diagnosis.ts'
import { readTrials } from '../evidence/run-folder.ts'
import { trialFolder } from '../evidence/trial-id.ts'

/** What `aec check` found out about one task. */
export interface Soundness {
  task: string
  sound: boolean
  oracle: number | null
  noop: number | null
  problems: string[]
}

/** From a run of `oracle` and `noop` on each task. One that was cut short vouches for no task that it did not finish. */
export function judgeSoundness(run: string, { suites }: RunManifest): Soundness[] {
  const findings = new Map<string, Soundness>()
  const unsolved = new Set<string>()
  for (const { id, task, agent, record } of suites.flatMap((suite) => [...readTrials(run, suite)])) {
    const finding = findings.get(task) ?? { task, sound: true, oracle: null, noop: null, problems: [] }
    findings.set(task, finding)
    finding[agent as 'oracle' | 'noop'] = record?.evaluation.reward ?? null
    const problem = record ? problemOf(record, trialFolder(run, id)) : 'it was not run'
    if (problem && !finding.problems.includes(problem)) finding.problems.push(problem)
    finding.sound &&= !problem
    if (record?.evaluation.invalid_reason?.code === 'no_solution') unsolved.add(task)
    else if (unsolved.has(task) && !problem) finding.problems[0] += diagnose(trialFolder(run, id))
  }
  return [...findings.values()]
}

function problemOf({ task, agent, evaluation }: TrialRecord, folder: string): string | null {
  const { invalid_reason, reward, output_fault } = evaluation
  if (invalid_reason) return invalid_reason.message
  const expected = agent.name === 'oracle' ? 1 : 0
  const competent = task.kind === 'world' && agent.name === 'oracle' && (reward ?? 0) >= COMPETENT_REWARD
  if (reward === expected || competent) return agent.name === 'oracle' ? output_fault : null
  return `${agent.name} scores ${reward}, and should score ${expected}.${diagnose(folder)}\nEvidence: ${folder}`
}
