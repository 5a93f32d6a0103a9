import { scoresAnywhere } from '../analysis/rewards.ts'
import type { Baseline, BaselineArm, BaselineTask, GatePlan } from '../contracts/gate.ts'
import type { ArmManifest, SuiteManifest, TaskManifest } from '../contracts/manifest.ts'
import { armName } from '../evidence/trial-id.ts'
import { canonicalJson } from '../input/json.ts'
import { listSome } from '../text/format.ts'
import { armChanges, describeArm } from './changes.ts'
import type { Basis, CannotJudge, Match } from './terms.ts'

const HOW_TO_RECORD =
  'Run with --update-baseline (-u under Vitest), or "aec gate RUN --update-baseline", and commit the file.'

/**
 * The project's own baseline must fit the suite. The rewards come from the ref's, where there is one:
 * only a task that has changed since, or an arm that is new, is judged by the project's own.
 */
export function baselineTerms(suite: SuiteManifest, gate: GatePlan, notes: string[]): Basis | CannotJudge {
  const { own, ref, ref_name } = gate
  const file = own?.file ?? ref?.file
  const current = own?.file ? own.baseline : ref?.baseline
  if (!current) return { reason: 'missing-baseline', message: `there is no baseline at ${file}. ${HOW_TO_RECORD}` }
  const trusted = ref?.baseline ?? current
  const mismatches = mismatchesOf(suite, current)
  if (mismatches.length > 0)
    return {
      reason: 'stale-baseline',
      message: `${file} no longer fits the suite: ${mismatches.join('; ')}. ${HOW_TO_RECORD}`,
    }
  const sandboxed = [current, trusted].find(({ isolation }) => isolation !== 'development_same_user')
  if (sandboxed && suite.isolation === 'development_same_user') {
    const message = `the baseline was recorded in ${sandboxed.isolation}, but this run is development_same_user, where an agent can read the answers. Run it in a sandbox.`
    return { reason: 'weaker-isolation', message }
  }

  if (ref && !ref.baseline) notes.push(`${ref_name} has no baseline file, so this change's own is used.`)
  const [currentTasks, trustedTasks] = [byId(current), byPresentId(trusted, suite)]
  const known = suite.tasks.some(({ id }) => trustedTasks.has(id)) ? trustedTasks : currentTasks
  const tasks = suite.tasks.filter(({ id }) => known.has(id) && currentTasks.has(id))
  const added = suite.tasks.filter(({ id }) => !known.has(id)).map(({ id }) => id)
  if (added.length > 0) notes.push(`Added tasks, which are not judged yet: ${listSome(added.sort())}.`)
  // A change must not hide a task from the ref's baseline by dropping it from its own.
  const hidden = suite.tasks.filter(({ id }) => known.has(id) && !currentTasks.has(id)).map(({ id }) => id)
  if (hidden.length > 0)
    return {
      reason: 'stale-baseline',
      message: `${file} has lost tasks that ${ref_name} has: ${listSome(hidden.sort())}. ${HOW_TO_RECORD}`,
    }
  if (canonicalJson(trusted) !== canonicalJson(current)) {
    const excused = mismatchesOf(suite, trusted)
    notes.push(`This change's own baseline differs from that at ${ref_name}, which judges the unchanged tasks.`)
    if (excused.length > 0)
      notes.push(`Review what only this change's own baseline vouches for: ${excused.join('; ')}.`)
  }

  const matched = matchArms(suite.arms, trusted.arms)
  const matches = suite.arms.map((arm): Match => {
    const name = armName(arm)
    const earlier = matched.get(arm)
    if (earlier && armName(earlier) !== name) notes.push(`${name} is judged as ${armName(earlier)}, which it replaces.`)
    const stored = tasks.map((task) => {
      const old = trustedTasks.get(task.id)
      return (
        (earlier && old && isSame(task, old)
          ? old.rewards[armName(earlier)]
          : currentTasks.get(task.id)?.rewards[name]) ?? []
      )
    })
    const recorded = earlier ?? (current.arms.find((other) => armName(other) === name) as BaselineArm)
    return { arm, against: 'baseline', stored, changes: armChanges(recorded, describeArm(suite, arm)) }
  })
  const zero = matches.filter(({ stored }) => !scoresAnywhere(stored ?? [])).map(({ arm }) => armName(arm))
  if (zero.length === matches.length)
    return {
      reason: 'zero-baseline',
      message: `${file} scores 0 everywhere, so nothing could fall below it. ${HOW_TO_RECORD}`,
    }
  if (zero.length > 0) notes.push(`Not guarded, as their baseline scores 0 everywhere: ${listSome(zero)}.`)
  return { tasks: tasks.map(({ id }) => id), matches }
}

function mismatchesOf(suite: SuiteManifest, baseline: Baseline): string[] {
  const tasks = new Map(suite.tasks.map((task) => [task.id, task]))
  const [arms, recorded] = [suite.arms.map(armName), baseline.arms.map(armName)]
  const ids = (test: (task: TaskManifest | undefined, old: BaselineTask) => boolean): string[] =>
    baseline.tasks.filter((old) => test(tasks.get(old.id), old)).map(({ id }) => id)
  const groups = {
    'changed tasks': ids((task, old) => task !== undefined && task.digest !== old.digest),
    'tasks with a changed verifier': ids((task, old) => task?.digest === old.digest && !isSame(task, old)),
    'removed tasks': ids((task) => !task),
    'arms missing from the run': recorded.filter((arm) => !arms.includes(arm)),
    'arms missing from the baseline': arms.filter((arm) => !recorded.includes(arm)),
  }
  return Object.entries(groups).flatMap(([kind, names]) => (names.length > 0 ? `${kind}: ${listSome(names)}` : []))
}

/** Each arm's entry in a baseline. A new arm takes the entry of one that is gone, so that renaming an arm does not avoid the gate. */
function matchArms(arms: ArmManifest[], recorded: BaselineArm[]): Map<ArmManifest, BaselineArm> {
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

function byId({ tasks }: Baseline): Map<string, BaselineTask> {
  return new Map(tasks.map((task) => [task.id, task]))
}

/** A task that has only moved is found under its new id, so that a move escapes nothing. */
function byPresentId(baseline: Baseline, { tasks }: SuiteManifest): Map<string, BaselineTask> {
  const found = byId(baseline)
  const strays = tasks.filter((task) => !isSame(task, found.get(task.id)))
  const settled = new Set(tasks.map(({ id }) => id))
  for (const { id } of strays) settled.delete(id)
  const keyOf = ({ digest, verifier_digest }: TaskManifest | BaselineTask): string => digest + verifier_digest
  const left = new Map(baseline.tasks.filter(({ id }) => !settled.has(id)).map((old) => [keyOf(old), old]))
  for (const task of strays) {
    const old = left.get(keyOf(task))
    if (old) found.set(task.id, old)
  }
  return found
}

function isSame(task: TaskManifest, old: BaselineTask | undefined): boolean {
  return task.digest === old?.digest && task.verifier_digest === old.verifier_digest
}
