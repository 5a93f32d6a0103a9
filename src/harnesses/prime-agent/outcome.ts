import type { SessionEnd } from '../../contracts/harness.ts'
import type { Agent } from '../../contracts/plan.ts'
import type { ModelCompletion } from '../../contracts/record.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { providerErrorFrom } from '../provider-error.ts'
import type { Account } from './account.ts'
import type { Progress } from './progress.ts'

const COMPLETIONS = new Map<string | null, ModelCompletion>([
  ['stop', 'end_turn'],
  ['length', 'max_tokens'],
  ['toolUse', 'stopped_mid_task'],
  ['aborted', 'cancelled'],
])

/** How a session that Prime itself ended went. It reports success whatever happened, so the root's last message decides. */
export function outcomeOf(root: Progress, account: Account): Pick<SessionEnd, 'completion' | 'providerError'> {
  if (root.ownStopReason === 'error') {
    return { completion: null, providerError: providerErrorFrom(root.errorMessage ?? 'the provider gave no reason') }
  }
  const completion = COMPLETIONS.get(root.ownStopReason ?? root.stopReason) ?? null
  const abandoned = completion === 'end_turn' && account.unfinishedChildren() > 0
  return { completion: abandoned ? 'children_aborted' : completion, providerError: null }
}

/** True if the root had given the last word when it was stopped. A turn's final call may be the one that reaches a limit. */
export function wasOver(root: Progress, account: Account, { options }: Agent): boolean {
  if (root.ownStopReason !== 'stop' || root.awaiting || options.autonomous) return false
  const last = account.tree.root?.lastMessageAt ?? 0
  return account.unfinishedChildren() === 0 && account.tree.children.every((child) => child.lastMessageAt <= last)
}

/** A kernel that passed preflight on the host can still fail in the box. That must not read as a model that cannot code. */
export function kernelFaultOf(account: Account, { installation }: Agent): InvalidTrial | null {
  const fault = installation.details?.runtime && account.tree.root?.progress.kernelFault
  if (!fault) return null
  return new InvalidTrial('start_failed', `${fault}. If it needs files outside its installation, add them to "mounts".`)
}
