import { scoresAnywhere } from '../analysis/rewards.ts'
import {
  type Baseline,
  type BaselineArm,
  type BaselineTask,
  type GatePlan,
  type GateSource,
  MEASURES,
} from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { armName } from '../evidence/trial-id.ts'
import { canonicalJson } from '../input/json.ts'
import { listSome } from '../text/format.ts'
import { BaselineMatch, matchArms } from './baseline-match.ts'
import { armChanges, describeArm } from './changes.ts'
import { digestVersionOf } from './task-digests.ts'
import type { Basis, CannotJudge, Match, Origin } from './terms.ts'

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
  const tooNew = laterVersion(suite, current, `${file}`) ?? laterVersion(suite, trusted, `${ref?.file} at ${ref_name}`)
  if (tooNew) return tooNew
  const [currentMatch, trustedMatch] = [new BaselineMatch(suite, current), new BaselineMatch(suite, trusted)]
  const mismatches = currentMatch.mismatches()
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
  const [currentTasks, trustedTasks] = [currentMatch.entriesById(), trustedMatch.entriesByPresentId()]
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
  if (trusted !== current && canonicalJson(trusted) !== canonicalJson(current)) {
    const excused = trustedMatch.mismatches()
    notes.push(`This change's own baseline differs from that at ${ref_name}, which judges the unchanged tasks.`)
    if (excused.length > 0)
      notes.push(`Review what only this change's own baseline vouches for: ${excused.join('; ')}.`)
  }

  const sourceOf = (baseline: Baseline): GateSource => (baseline === ref?.baseline ? ref : own) as GateSource
  const matched = matchArms(suite.arms, trusted.arms)
  const matches = suite.arms.map((arm): Match => {
    const name = armName(arm)
    const earlier = matched.get(arm)
    if (earlier && armName(earlier) !== name) notes.push(`${name} is judged as ${armName(earlier)}, which it replaces.`)
    const present = current.arms.find((other) => armName(other) === name) as BaselineArm
    const origins = tasks.map((task): Origin => {
      const old = trustedTasks.get(task.id)
      return earlier && old && trustedMatch.isUnchanged(task, old)
        ? { source: sourceOf(trusted), task: old, arm: earlier }
        : { source: sourceOf(current), task: currentTasks.get(task.id) as BaselineTask, arm: present }
    })
    const stored = origins.map(({ task, arm }) => task.rewards[armName(arm)] ?? [])
    const changes = armChanges(earlier ?? present, describeArm(suite, arm))
    return { arm, against: 'baseline', stored, origins, changes }
  })
  const unpriced = withoutFigures(matches, gate)
  if (unpriced) return unpriced
  const zero = matches.filter(({ stored }) => !scoresAnywhere(stored ?? [])).map(({ arm }) => armName(arm))
  if (zero.length === matches.length)
    return {
      reason: 'zero-baseline',
      message: `${file} scores 0 everywhere, so nothing could fall below it. ${HOW_TO_RECORD}`,
    }
  if (zero.length > 0) notes.push(`Not guarded, as their baseline scores 0 everywhere: ${listSome(zero)}.`)
  return { tasks: tasks.map(({ id }) => id), matches }
}

/** A limit on a rise needs the figure that may rise. */
function withoutFigures(matches: Match[], { own, ref }: GatePlan): CannotJudge | null {
  const { max_increase = {} } = ((ref ?? own) as GateSource).settings
  for (const measure of MEASURES.filter((measure) => measure in max_increase)) {
    for (const { arm, origins } of matches) {
      if (origins.some(({ task, arm }) => task.spending?.[armName(arm)]?.[measure].some((figure) => figure !== null)))
        continue
      const advice =
        measure === 'cost_usd' ? ' If the price of its model is unknown, give it under "prices" first.' : ''
      const message = `"max_increase.${measure}" is set, and ${origins[0]?.source.file} holds no such figures for ${armName(arm)}.${advice} ${HOW_TO_RECORD}`
      return { reason: 'stale-baseline', message }
    }
  }
  return null
}

/** A run cannot know its tasks' digests in a version that came after it. */
function laterVersion(suite: SuiteManifest, baseline: Baseline, name: string): CannotJudge | null {
  const [recorded, run] = [digestVersionOf(baseline), digestVersionOf(suite)]
  if (recorded <= run) return null
  const message = `${name} has task digests of version ${recorded}, and this run has those of version ${run}, so their tasks cannot be matched. Run the suite with the release of vitest-aec that recorded the baseline, or a later one.`
  return { reason: 'stale-baseline', message }
}
