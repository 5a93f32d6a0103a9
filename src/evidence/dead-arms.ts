import type { TrialRecord } from '../contracts/record.ts'

/** Finds arms whose every trial crashed with no output and no model call: a broken set-up, not a score of 0. */
export class DeadArms {
  /** The first trial of each arm that is dead so far. Null once one of the arm's trials has done anything. */
  readonly #arms = new Map<string, TrialRecord | null>()

  add(record: TrialRecord | null): void {
    if (!record?.evaluation.valid) return
    const key = `${record.agent.name}/${record.treatment.name}`
    if (!crashedAtStart(record)) this.#arms.set(key, null)
    else if (!this.#arms.has(key)) this.#arms.set(key, record)
  }

  /** Each dead arm's name, with its first trial. */
  list(): { arm: string; record: TrialRecord }[] {
    return [...this.#arms].flatMap(([arm, record]) => (record ? [{ arm, record }] : []))
  }
}

function crashedAtStart({ outcome, usage, artefacts, evaluation }: TrialRecord): boolean {
  const crashed = outcome.host_truncation === null && outcome.model_completion === null
  const idle = !usage.model_calls && !evaluation.reward && outcome.task_termination === null
  return crashed && idle && !artefacts.some(({ role }) => role === 'output')
}
