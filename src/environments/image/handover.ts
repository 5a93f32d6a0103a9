import type { Image } from '../../contracts/image.ts'
import type { Artifact, CollectHook } from '../../contracts/task-toml.ts'
import { userIn } from './container/users.ts'
import { imagesOf, type PodPlan } from './pod/pod.ts'

/** How the work gets from the agent to its verifier. */
export interface Handover {
  hooks: CollectHook[]
  artifacts: Artifact[]
  /** The containers of a separate verifier. Null if it shares the agent's. */
  separate: PodPlan | null
  /** The public hosts that the verifier may reach. */
  internet: string[]
  /** Whom the verifier runs as. */
  user: string | null
}

/** Throws if an image cannot be built or lacks a user, so that this does not cost an agent's work. */
export async function checkHandover(
  plan: PodPlan,
  { hooks, separate, user }: Handover,
  signal: AbortSignal,
): Promise<void> {
  const [own, verifiers] = await Promise.all([imagesOf(plan, signal), imagesOf(separate ?? plan, signal)])
  if (user) userIn(verifiers[0] as Image, user)
  for (const hook of hooks)
    if (hook.user) userIn(own[plan.services.findIndex(({ name }) => name === hook.service)] as Image, hook.user)
}
