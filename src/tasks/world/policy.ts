import type { Context } from '../../contracts/context.ts'
import type { Harness } from '../../contracts/harness.ts'
import type { Solution } from '../../contracts/task.ts'
import type { ActionCall } from '../../contracts/world.ts'
import { shareThread } from '../../files/share-thread.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { Actor } from '../../worlds/endpoint/actor.ts'
import type { Play } from '../../worlds/play.ts'
import { stages } from './episode.ts'

/** Plays a world's competent policy inside the host, as an actor like any other but without the socket. */
const policyHarness: Pick<Harness, 'act'> = {
  async act(_agent, session, _box, context) {
    const stage = stages.get(session.scene)
    if (!stage) throw new InvalidTrial('harness_failed', "A world's policy can play only that world's own scenes.")
    const started = performance.now()
    const root = { parent_session_id: null, parent_tool_call_id: null }
    context.evidence.trace({ session_id: session.id, role: 'session', ...root })
    await follow(stage.play, stage.actor, context)
    const end = context.meter.truncation ? 'cancelled' : 'end_turn'
    const duration_seconds = (performance.now() - started) / 1000
    const sessions = [{ id: session.id, ...root, duration_seconds, usage: null, end }]
    return { finalText: null, completion: end, providerError: null, exitCode: null, sessions }
  },
}

export const policySolution: Solution = {
  digest: '',
  prepare: async () => ({ ...policyHarness, binds: [], env: {}, path: [] }),
}

async function follow(play: Play, actor: Actor, { meter }: Context): Promise<void> {
  const queue: ActionCall[] = []
  for (let count = 1; !play.termination && !play.heldView && !meter.truncation; count++) {
    if (queue.length === 0) queue.push(...[play.guard('policy', () => play.world.policy?.(play.state)) ?? []].flat())
    const call = queue.shift()
    if (!call) return
    const decision_id = actor.decisionId
    const reply = actor.serve({
      operation: 'invoke',
      request_id: String(count),
      decision_id,
      action_name: call.action,
      arguments: call.arguments ?? {},
    })
    // The world's own code failed. Verification gives the cause, which no actor is told.
    if ('error' in reply && reply.error.outcome === 'unknown') return
    if (actor.decisionId === decision_id && !meter.truncation) {
      const cause = 'error' in reply ? reply.error.detail : JSON.parse(reply.result).task_receipt.message
      throw new InvalidTrial(
        'harness_failed',
        `The policy of ${play.world.name} was refused "${call.action}": ${cause}`,
      )
    }
    // A policy that never ends must not keep the time limit from firing.
    await shareThread()
  }
}
