import type { InvalidCode } from '../contracts/record.ts'

export interface Cause {
  /** Whose fault it is. `run` means that the run was stopped, by a person, by its budget or for want of a key. */
  owner: 'provider' | 'harness' | 'host' | 'task' | 'scorer' | 'run'
  /**
   * What this run tries again. With `attempt`, the agent runs again unless it has already finished its work.
   * With `scoring`, only finished work is scored again: the agent never gets a second chance.
   */
  retry: 'attempt' | 'scoring' | 'never'
}

/** Every reason for which a trial can be invalid. */
export const CAUSES: Record<InvalidCode, Cause> = {
  provider_error: { owner: 'provider', retry: 'attempt' },
  start_failed: { owner: 'harness', retry: 'attempt' },
  harness_failed: { owner: 'harness', retry: 'attempt' },
  host_error: { owner: 'host', retry: 'attempt' },
  interrupted: { owner: 'host', retry: 'attempt' },
  staging_failed: { owner: 'task', retry: 'attempt' },
  candidate_changed: { owner: 'task', retry: 'attempt' },
  image_failed: { owner: 'task', retry: 'never' },
  setup_failed: { owner: 'task', retry: 'never' },
  task_refused: { owner: 'task', retry: 'never' },
  no_solution: { owner: 'task', retry: 'never' },
  input_changed: { owner: 'task', retry: 'never' },
  verifier_unhealthy: { owner: 'scorer', retry: 'scoring' },
  reward_out_of_range: { owner: 'scorer', retry: 'scoring' },
  replay_differs: { owner: 'scorer', retry: 'scoring' },
  not_rebuildable: { owner: 'task', retry: 'never' },
  cancelled: { owner: 'run', retry: 'never' },
  budget: { owner: 'run', retry: 'never' },
  needs_live_call: { owner: 'run', retry: 'never' },
}

/** True if the fault would meet the agent on any task. A fault of one task says nothing about the next. */
export function affectsEveryTask(code: InvalidCode): boolean {
  return ['provider', 'harness', 'host'].includes(CAUSES[code].owner)
}

/** True if a resume would meet the same fault, until someone changes the task or its scorers. */
export function needsMending(code: InvalidCode): boolean {
  const { owner, retry } = CAUSES[code]
  return owner === 'scorer' || (owner === 'task' && retry === 'never' && code !== 'input_changed')
}

/** What to run next for an invalid trial, given whether its agent has left work that can be scored. */
export function nextTry(code: InvalidCode, hasWork: boolean): 'agent' | 'scoring' | null {
  const { retry } = CAUSES[code]
  if (retry === 'never') return null
  if (hasWork) return 'scoring'
  return retry === 'attempt' ? 'agent' : null
}
