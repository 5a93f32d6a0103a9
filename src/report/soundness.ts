import type { TrialRecord } from '../contracts/record.ts'
import { COMPETENT_REWARD } from '../contracts/world.ts'
import { diagnose } from '../evidence/diagnosis.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { formatTable, printable } from './format.ts'

/** What `aec check` found out about one task. */
export interface Soundness {
  task: string
  sound: boolean
  oracle: number | null
  noop: number | null
  problems: string[]
}

/** From the records of `oracle` and `noop` on each task. */
export function judgeSoundness(records: TrialRecord[], run: string): Soundness[] {
  const byTask = new Map<string, Soundness>()
  for (const record of records.toSorted((a, b) => (a.trial_id < b.trial_id ? -1 : 1))) {
    const finding = byTask.get(record.task.id) ?? {
      task: record.task.id,
      sound: true,
      oracle: null,
      noop: null,
      problems: [],
    }
    byTask.set(finding.task, finding)
    finding[record.agent.name as 'oracle' | 'noop'] = record.evaluation.reward
    const problem = problemOf(record, trialFolder(run, record.trial_id))
    if (problem && !finding.problems.includes(problem)) finding.problems.push(problem)
    finding.sound &&= !problem
  }
  return [...byTask.values()]
}

export function renderSoundness(findings: Soundness[]): string {
  const rows = findings.map(({ task, sound, oracle, noop }) => [
    task,
    String(oracle ?? '-'),
    String(noop ?? '-'),
    sound ? 'sound' : 'NOT SOUND',
  ])
  const problems = findings.flatMap(({ task, problems }) =>
    problems.map((problem) => printable(`\n${task}: ${problem}`)),
  )
  const sound = findings.filter(({ sound }) => sound).length
  return [
    formatTable([['task', 'oracle', 'noop', ''], ...rows]),
    ...problems,
    `\n${sound} of ${findings.length} sound.`,
  ].join('\n')
}

function problemOf({ task, agent, evaluation }: TrialRecord, folder: string): string | null {
  const { invalid_reason, reward, output_fault } = evaluation
  if (invalid_reason) return invalid_reason.message
  const expected = agent.name === 'oracle' ? 1 : 0
  const competent = task.kind === 'world' && agent.name === 'oracle' && (reward ?? 0) >= COMPETENT_REWARD
  if (reward === expected || competent) return agent.name === 'oracle' ? output_fault : null
  return `${agent.name} scores ${reward}, and should score ${expected}.${diagnose(folder)}\nEvidence: ${folder}`
}
