import { draw } from '../analysis/draw.ts'
import type { Rewards } from '../analysis/rewards.ts'
import type { BaselineArm, BaselineTask, GatePlan, GateSettings, GateSource } from '../contracts/gate.ts'
import type { ArmManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { GateReason } from '../contracts/summary.ts'
import { armName } from '../evidence/trial-id.ts'
import { baselineTerms } from './baseline-terms.ts'
import { armChanges, describeArm, settingChanges } from './changes.ts'

/** What a gate compares, or why it cannot. All of it is known before any trial runs. */
export interface Terms {
  settings: GateSettings
  notes: string[]
  basis: Basis | CannotJudge
}

export interface Basis {
  /** The tasks that are judged, in the order of the first round. */
  tasks: string[]
  matches: Match[]
}

export interface Match {
  arm: ArmManifest
  /** `baseline`, or the name of the control's arm. */
  against: string
  /** Null against a control. */
  stored: Rewards | null
  /** Where each task's stored rewards come from. Empty against a control. */
  origins: Origin[]
  changes: string[]
}

/** A task and an arm in the project's own baseline, or in the ref's. */
export interface Origin {
  source: GateSource
  task: BaselineTask
  arm: BaselineArm
}

export interface CannotJudge {
  reason: GateReason
  message: string
}

export function termsOf(suite: SuiteManifest, gate: GatePlan): Terms {
  const { settings, control } = (gate.ref ?? gate.own) as GateSource
  const notes = refNotes(gate)
  const tasks = suite.tasks.map((task) => ({ task, place: draw(1, task.id) })).sort((a, b) => a.place - b.place)
  const ordered = { ...suite, tasks: tasks.map(({ task }) => task) }
  return {
    settings,
    notes,
    basis: control === null ? baselineTerms(ordered, gate, notes) : controlTerms(ordered, control),
  }
}

/** An agent is the control of the other agents under each treatment; a treatment, of the others for each agent. */
function controlTerms(suite: SuiteManifest, control: string): Basis | CannotJudge {
  const [named, same] = suite.arms.some(({ agent }) => agent === control)
    ? (['agent', 'treatment'] as const)
    : (['treatment', 'agent'] as const)
  const matches = suite.arms.flatMap((arm): Match[] => {
    const other = suite.arms.find((other) => other[named] === control && other[same] === arm[same])
    if (!other || other === arm) return []
    const changes = armChanges(describeArm(suite, other), describeArm(suite, arm))
    return [{ arm, against: armName(other), stored: null, origins: [], changes }]
  })
  if (matches.length > 0) return { tasks: suite.tasks.map(({ id }) => id), matches }
  return { reason: 'stale-baseline', message: `the suite has no control "${control}" with an arm to compare it with.` }
}

function refNotes({ own, ref, ref_name: name }: GatePlan): string[] {
  if (name === null) return []
  if (!ref) return [`${name} has no gate for this suite, so it is judged by its own.`]
  if (!own) return [`This change removes the gate. It is still judged by the gate at ${name}.`]
  const stated = ({ settings, control, file }: GateSource) => ({ ...settings, control, baseline: file })
  const changes = settingChanges(stated(ref), stated(own))
  const notes = [`Judged by the gate at ${name}.`]
  if (changes.length > 0) notes.push(`This change's own gate settings differ, and are not used: ${changes.join('; ')}.`)
  return notes
}
