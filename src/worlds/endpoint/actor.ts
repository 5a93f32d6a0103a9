import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import type { Meter } from '../../contracts/context.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { ActionCall, World } from '../../contracts/world.ts'
import { messageOf } from '../../input/errors.ts'
import { type Answer, type Play, WorldFault } from '../play.ts'
import { NO_ARGUMENTS } from '../schemas.ts'
import { failure, type Invocation, MAX_RESPONSE_BYTES, type Reply, type Request } from './protocol.ts'

const END_YOUR_TURN = 'This session has done its part. End your turn; a new session takes it from here.'
const STALE: Answer = {
  accepted: false,
  code: 'decision-stale',
  message: 'The decision id is not the newest. Read next_observation, then decide again.',
}

export interface Witness {
  /** Hears of each action that was charged to the budget. */
  action(call: ActionCall, answer: Answer): void
  /** Hears that the world's own code failed. */
  fault(message: string): void
}

export function catalogueOf(world: World): { name: string; description: string; input_schema: object }[] {
  return Object.entries(world.actions).map(([name, { description, schema }]) => ({
    name,
    description,
    input_schema: schema ?? NO_ARGUMENTS,
  }))
}

/** One session's actor: a root agent and all its children, with one decision id and one space of request ids. */
export class Actor {
  decisionId: string = randomUUID()
  private readonly settled = new Map<string, { request: Invocation; reply: Reply }>()
  private readonly play: Play
  private readonly meter: Meter
  private readonly witness: Witness

  constructor(play: Play, meter: Meter, witness: Witness) {
    this.play = play
    this.meter = meter
    this.witness = witness
  }

  serve(request: Request): Reply {
    const { world } = this.play
    try {
      if (request.operation === 'invoke') return this.invoke(request)
      if (request.operation === 'capabilities') {
        return { result: JSON.stringify({ task_world_id: world.id ?? world.name, actions: catalogueOf(world) }) }
      }
      if (this.play.termination) return failure('world-finished', 'The world has ended.', 'completed')
      return { result: JSON.stringify(this.observation()) }
    } catch (error) {
      this.witness.fault(messageOf(error))
      const code = request.operation === 'observe' ? 'actor-observation-failed' : 'actor-endpoint-failed'
      return failure(code, 'The host failed.', request.operation === 'invoke' ? 'unknown' : 'not-dispatched')
    }
  }

  private invoke(request: Invocation): Reply {
    const earlier = this.settled.get(request.request_id)
    if (earlier && isDeepStrictEqual(earlier.request, request)) return earlier.reply
    if (earlier) return failure('request-id-conflict', 'This request id was used for another request.')
    const refusal = this.admit(request.action_name)
    if (refusal) return refusal
    const reply = this.dispatch(request)
    this.settled.set(request.request_id, { request, reply })
    return reply
  }

  private admit(name: string): Reply | null {
    const { play, meter } = this
    if (meter.signal.aborted && meter.truncation !== 'actions') {
      return failure('actor-authority-closing', 'The host is stopping this session.')
    }
    if (play.termination) return failure('episode-closed', 'The world has ended.')
    if (play.heldView) return failure('episode-closed', END_YOUR_TURN)
    if (!Object.hasOwn(play.world.actions, name)) {
      return failure('world-action-not-available', `The actions are: ${Object.keys(play.world.actions).join(', ')}.`)
    }
    return meter.admit('actions') ? null : failure('world-action-budget-exhausted', 'No actions are left.')
  }

  private dispatch(request: Invocation): Reply {
    const call = { action: request.action_name, arguments: request.arguments }
    let answer: Answer | undefined
    try {
      const unfit = this.play.checkCall(call)
      answer = unfit ?? (request.decision_id === this.decisionId ? this.play.take(call) : STALE)
      this.witness.action(call, answer)
      if (unfit) return failure(unfit.code, unfit.message, 'completed')
      if (answer.accepted) this.decisionId = randomUUID()
      const result = JSON.stringify(this.resultOf(request, answer))
      if (Buffer.byteLength(result) <= MAX_RESPONSE_BYTES) return { result }
      return failure('world-action-result-too-large', `The result is over ${MAX_RESPONSE_BYTES} bytes.`, 'completed')
    } catch (error) {
      const malformed = error instanceof WorldFault && error.malformed
      const code = malformed ? 'world-action-outcome-invalid' : 'actor-invocation-outcome-unknown'
      // The cause may quote hidden state, so it goes to the evidence and not to the actor.
      const message = 'The world failed while it took this action.'
      if (!answer) this.witness.action(call, { accepted: false, code, message })
      this.witness.fault(messageOf(error))
      return failure(code, message, 'unknown')
    }
  }

  private resultOf({ request_id, action_name }: Invocation, { accepted, code, message, result }: Answer): JsonObject {
    const reason = this.play.termination
    return {
      request_id,
      action_name,
      status: accepted ? 'applied' : 'rejected',
      task_receipt: { code, message: this.play.heldView && !reason ? END_YOUR_TURN : message, ...result },
      next_observation: reason ? null : this.observation(),
      terminated: reason !== null,
      truncated: false,
      reason,
    }
  }

  private observation(): JsonObject {
    return { decision_id: this.decisionId, view: this.play.heldView ?? this.play.observe() }
  }
}
