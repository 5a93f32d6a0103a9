import type { SuiteManifest } from '../contracts/manifest.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialKey } from '../evidence/reward-table.ts'
import { armName, trialId } from '../evidence/trial-id.ts'
import { GateTally, type Method } from './tally.ts'
import { termsOf } from './terms.ts'

/** Tells the scheduler which trials a gate no longer needs. Those in flight finish, and change no verdict. */
export interface EarlyStop {
  note(trial: Trial, record: TrialRecord): void
  /** If true, the trial is listed as skipped in the manifest. */
  skips(trial: Trial): boolean
}

/** How a suite's trials go on once the free pass, if there is one, is over. */
export interface Steering extends EarlyStop {
  methodOf(trial: Trial): Method
}

/**
 * Null for a suite with no gate that could judge it. `isWhole` is false for a shard or a filter, where no look is taken.
 */
export function steeringOf(suite: SuiteManifest, isWhole: boolean): Steering | null {
  const { gate } = suite
  if (!gate || (!gate.sequential && !gate.replay)) return null
  const { basis, settings } = termsOf(suite, gate)
  if ('reason' in basis) return null
  const tally = new GateTally(suite, basis, settings)
  const { replay } = gate
  const judged = new Set(basis.tasks)
  const methodOf = (trial: Trial): Method => tally.methodOf(armName(keyOf(trial)))
  const waitForKey = (): void => {
    if (replay) replay.waits_for_key = true
  }
  // With no key, the paid pass is still worth a try if the free pass met no miss: the scores alone may have fallen.
  const isBlocked = replay?.missing_key && replay.free_pass && (!isWhole || hasMiss(suite, tally, basis.tasks))
  if (isBlocked) waitForKey()
  return {
    methodOf,
    note(trial, record) {
      if (isWhole) tally.add(keyOf(trial), record)
      if (isWhole && record.evaluation.invalid_reason?.code === 'needs_live_call' && judged.has(trial.cell.task.id))
        waitForKey()
    },
    skips(trial) {
      const isSettled = methodOf(trial) === 'free' || (isWhole && gate.sequential && tally.isNeedless(keyOf(trial)))
      // An arm that runs live may need no key of ours. A shard runs it, since the merged free pass may settle the others.
      const waits = replay?.waits_for_key && (isWhole || replay.arms.includes(armName(keyOf(trial))))
      if (!isSettled && !waits) return false
      suite.skipped.push(trial.id)
      return true
    },
  }
}

export function keyOf({ cell, repetition }: Trial): TrialKey {
  return { task: cell.task.id, agent: cell.agent.name, treatment: cell.treatment.name, repetition }
}

/** True if a trial that is judged left its recording, in an arm that the free pass has not settled. */
function hasMiss({ name, arms, repetitions, gate }: SuiteManifest, tally: GateTally, tasks: string[]): boolean {
  const trials = gate?.replay?.free_pass?.trials ?? {}
  const rounds = Array.from({ length: repetitions }, (_, index) => index + 1)
  return arms
    .filter((arm) => tally.methodOf(armName(arm)) !== 'free')
    .some(({ agent, treatment }) =>
      tasks.some((task) => rounds.some((round) => trials[trialId(name, task, agent, treatment, round)]?.missed)),
    )
}
