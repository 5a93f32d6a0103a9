import {
  countMoved,
  holm,
  movedMost,
  onTasksLikeThese,
  onTheseTasks,
  type Test,
  unpaired,
} from '../analysis/effects.ts'
import { LEVEL } from '../analysis/estimates.ts'
import { pairTasks, type Rewards } from '../analysis/rewards.ts'
import type { Effect, Inference } from '../contracts/summary.ts'
import { plural } from '../text/format.ts'

/** Two arms on the same tasks. */
export interface Contrast extends Pick<Effect, 'agent' | 'treatment' | 'control'> {
  /** What the sentence calls the second arm. */
  label: string
  tasks: string[]
  from: Rewards
  to: Rewards
}

/** The effects of one family of contrasts, whose p-values are adjusted together. */
export function studyEffects(contrasts: Contrast[]): Effect[] {
  const pairings = contrasts.map(({ from, to }) => pairTasks(from, to))
  const tests = pairings.map((pairing) => pairing && onTasksLikeThese(pairing))
  const general = adjust(tests)
  const fixed = adjust(pairings.map((pairing) => pairing && onTheseTasks(pairing)))
  return contrasts.map(({ agent, treatment, control, label, tasks }, index) => {
    const pairing = pairings[index] ?? null
    const effect = {
      agent,
      treatment,
      control,
      tasks: pairing?.pairs.length ?? 0,
      dropped: unpaired(pairing, tasks),
      effect: pairing?.effect ?? null,
      ...(general[index] as Inference),
      on_these_tasks: fixed[index] as Inference,
      floored: tests[index]?.floored ?? false,
      moved: movedMost(pairing, tasks, Math.abs),
      moved_count: countMoved(pairing, Math.abs),
    }
    return { ...effect, sentence: sentenceOf(label, effect) }
  })
}

function adjust(tests: (Test | null)[]): Inference[] {
  const adjusted = holm(tests.map((test) => test?.p ?? null))
  return tests.map((test, index) => ({
    interval: test?.interval ?? null,
    p: test?.p ?? null,
    p_adjusted: adjusted[index] ?? null,
  }))
}

function sentenceOf(label: string, found: Omit<Effect, 'sentence'>): string {
  const { effect, control, tasks } = found
  if (effect === null) return `${label} cannot be compared with ${control}: no task has a valid trial in both.`
  const size = Math.abs(effect).toFixed(2)
  const gap = size === '0.00' ? 'the same as' : `${size} ${effect > 0 ? 'higher' : 'lower'} than`
  const start = `${label} scores ${gap} ${control} on ${plural(tasks, 'task')}`
  const [here, elsewhere] = [found.on_these_tasks, found].map(({ p_adjusted }) => (p_adjusted ?? 1) < 1 - LEVEL)
  if (elsewhere) return `${start}, and the difference should hold on tasks like these.`
  if (!here) return `${start}, which is no clear evidence of an effect.`
  const beyond = tasks < 2 ? 'one task says nothing about others' : 'not shown for tasks like these'
  return `${start}: a real difference on ${tasks < 2 ? 'this task' : 'these tasks'}, but ${beyond}.`
}
