import type { SuiteManifest } from '../contracts/manifest.ts'
import { readTrials } from '../evidence/run-folder.ts'

/** What the agents of `aec check` give for a row. */
export const ANSWERS = { oracle: 'good', bad: 'bad', noop: 'empty' } as const
/** A metric agrees if it is above this for a good answer, and below it for any other. */
const PASS_MARK = 0.5

export type AnswerKind = (typeof ANSWERS)[keyof typeof ANSWERS]

export interface Tally {
  agreed: number
  /** The tasks on which it did not. */
  disagreed: string[]
}

/** How often a suite's scorers agree with its rows' known answers. */
export interface Agreement {
  suite: string
  /** True if every trial has a score, and every reward agrees. */
  sound: boolean
  reward: Partial<Record<AnswerKind, Tally>>
  metrics: Record<string, Partial<Record<AnswerKind, Tally>>>
  /** Why some trials have no score, or a scorer failed on them. */
  problems: string[]
}

/** Null if the suite has none of these rows. */
export function judgeAgreement(run: string, suite: SuiteManifest, rows: Set<string>): Agreement | null {
  const reward: Agreement['reward'] = {}
  const metrics = new Map<string, Agreement['reward']>()
  const problems: string[] = []
  for (const { task, agent, record } of readTrials(run, suite)) {
    if (!rows.has(task)) continue
    const kind = ANSWERS[agent as keyof typeof ANSWERS]
    const count = (tallies: Agreement['reward'], value: number): void => {
      tallies[kind] ??= { agreed: 0, disagreed: [] }
      if (kind === 'good' ? value > PASS_MARK : value < PASS_MARK) tallies[kind].agreed++
      else tallies[kind].disagreed.push(task)
    }
    const evaluation = record?.evaluation
    const problem = evaluation ? (evaluation.invalid_reason?.message ?? evaluation.output_fault) : 'it was not run'
    if (problem) problems.push(`${task}, ${kind} answer: ${problem}`)
    if (typeof evaluation?.reward === 'number') count(reward, evaluation.reward)
    for (const [name, value] of Object.entries(evaluation?.metrics ?? {})) {
      const tallies = metrics.get(name) ?? {}
      metrics.set(name, tallies)
      count(tallies, value)
    }
  }
  if (problems.length + metrics.size === 0) return null
  const sound = problems.length === 0 && Object.values(reward).every(({ disagreed }) => disagreed.length === 0)
  return { suite: suite.name, sound, reward, metrics: Object.fromEntries(metrics), problems }
}
