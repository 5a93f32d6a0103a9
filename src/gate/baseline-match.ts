import type { Baseline, BaselineArm, BaselineTask } from '../contracts/gate.ts'
import type { ArmManifest, SuiteManifest, TaskManifest } from '../contracts/manifest.ts'
import { armName } from '../evidence/trial-id.ts'
import { listSome } from '../text/format.ts'
import { digestKey, digestsAt, digestVersionOf, type TaskDigests } from './task-digests.ts'

/** Matches a run's tasks with a baseline's entries, by the digests of the baseline's own version. */
export class BaselineMatch {
  readonly #suite: SuiteManifest
  readonly #baseline: Baseline

  constructor(suite: SuiteManifest, baseline: Baseline) {
    this.#suite = suite
    this.#baseline = baseline
  }

  /** True if neither the task nor its verifier has changed since the entry was recorded. */
  isUnchanged(task: TaskManifest, entry: BaselineTask | undefined): boolean {
    return entry !== undefined && this.#digestsOf(task).map(digestKey).includes(digestKey(entry))
  }

  /** The ways in which the baseline no longer fits the suite. */
  mismatches(): string[] {
    const tasks = new Map(this.#suite.tasks.map((task) => [task.id, task]))
    const [changed, changedVerifier, removed]: [string[], string[], string[]] = [[], [], []]
    for (const entry of this.#baseline.tasks) {
      const task = tasks.get(entry.id)
      if (!task) removed.push(entry.id)
      else if (!this.#digestsOf(task).some(({ digest }) => digest === entry.digest)) changed.push(entry.id)
      else if (!this.isUnchanged(task, entry)) changedVerifier.push(entry.id)
    }
    const [arms, recorded] = [this.#suite.arms.map(armName), this.#baseline.arms.map(armName)]
    const groups = {
      'changed tasks': changed,
      'tasks with a changed verifier': changedVerifier,
      'removed tasks': removed,
      'arms missing from the run': recorded.filter((arm) => !arms.includes(arm)),
      'arms missing from the baseline': arms.filter((arm) => !recorded.includes(arm)),
    }
    return Object.entries(groups).flatMap(([kind, names]) => (names.length > 0 ? `${kind}: ${listSome(names)}` : []))
  }

  entriesById(): Map<string, BaselineTask> {
    return new Map(this.#baseline.tasks.map((entry) => [entry.id, entry]))
  }

  /** Also lists a task that has only moved under its new id, so that moving a task does not avoid the gate. */
  entriesByPresentId(): Map<string, BaselineTask> {
    const entries = this.entriesById()
    const { tasks } = this.#suite
    const inPlace = new Set(tasks.filter((task) => this.isUnchanged(task, entries.get(task.id))).map(({ id }) => id))
    const unclaimed = new Map(
      this.#baseline.tasks.filter(({ id }) => !inPlace.has(id)).map((entry) => [digestKey(entry), entry]),
    )
    for (const task of tasks.filter(({ id }) => !inPlace.has(id))) {
      const [moved] = this.#digestsOf(task).flatMap((digests) => unclaimed.get(digestKey(digests)) ?? [])
      if (moved) entries.set(task.id, moved)
    }
    return entries
  }

  #digestsOf(task: TaskManifest): TaskDigests[] {
    return digestsAt(digestVersionOf(this.#baseline), this.#suite, task)
  }
}

/** Each arm's entry in a baseline. A new arm takes the entry of one that is gone, so that a new name does not avoid the gate. */
export function matchArms(arms: ArmManifest[], recorded: BaselineArm[]): Map<ArmManifest, BaselineArm> {
  const matched = new Map<ArmManifest, BaselineArm>()
  const free = new Set(recorded)
  for (const keys of [['agent', 'treatment'], ['treatment'], ['agent'], []] as const) {
    for (const arm of arms.filter((arm) => !matched.has(arm))) {
      const found = [...free].find((old) => keys.every((key) => old[key] === arm[key]))
      if (found && free.delete(found)) matched.set(arm, found)
    }
  }
  return matched
}
