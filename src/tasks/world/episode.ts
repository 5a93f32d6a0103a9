import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Log } from '../../contracts/context.ts'
import type { SessionEnd } from '../../contracts/harness.ts'
import type { Ending, Episode, Scene, TaskContext } from '../../contracts/task.ts'
import { digestOf } from '../../files/digest.ts'
import { Actor } from '../../worlds/endpoint/actor.ts'
import { type Endpoint, openEndpoint } from '../../worlds/endpoint/server.ts'
import { narrate } from '../../worlds/narrate.ts'
import type { Answer, Call, Play } from '../../worlds/play.ts'
import { stageScene } from './scene.ts'

const WORLD_SESSION = 'world'

/** The session behind each scene, for a harness that plays inside the host. */
export const stages = new WeakMap<Scene, { play: Play; actor: Actor }>()

export interface Played {
  play: Play
  /** The first failure of the world's own code. */
  fault: string | null
}

/** The sessions of one trial, over one play of the world. */
export class WorldEpisode implements Episode<Played> {
  private readonly play: Play
  private readonly context: TaskContext
  private readonly requests: Log
  private endpoint: Endpoint | null = null
  private sessions = 0
  private fault: string | null = null
  private earlierRoot: string | null = null
  private hasOwnSession = false
  private tracedState: unknown

  constructor(play: Play, context: TaskContext) {
    this.play = play
    this.tracedState = play.state
    this.context = context
    this.requests = context.evidence.log('world/requests.jsonl')
  }

  async next(last: SessionEnd | null): Promise<Scene | null> {
    if (this.sessions > 0) {
      await this.close()
      const { control, continues } = this.play.endSession()
      if (control) this.trace(control.call, control.answer, this.play.state)
      if (!continues || this.fault || (last && !endedItsTurn(last))) return null
    }
    const { play, context } = this
    this.earlierRoot = context.evidence.rootSession
    const actor = new Actor(play, context.meter, {
      // Just after the reply has gone, so that the agent does not wait for it.
      action: (call, answer) => {
        const { state } = play
        queueMicrotask(() => this.trace(call, answer, state))
      },
      fault: (message) => {
        this.fault ??= message
      },
    })
    const folder = join(context.scratch, 'world')
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const socket = join(folder, `${++this.sessions}.sock`)
    this.endpoint = await openEndpoint(socket, (request) => actor.serve(request), this.requests)
    context.meter.countConnections(this.endpoint.server)
    context.evidence.addSecret(this.endpoint.token)
    const scene = stageScene(play, this.sessions, socket, this.endpoint.token, context)
    stages.set(scene, { play, actor })
    return scene
  }

  async finish(): Promise<Ending<Played>> {
    await this.close()
    const { play, fault } = this
    const digest = digestOf(play.moves.map(({ call }) => call))
    return { state: { play, fault }, digest, termination: play.termination }
  }

  async close(): Promise<void> {
    const { endpoint } = this
    this.endpoint = null
    await endpoint?.close()
  }

  private trace(call: Call, { accepted, code, message, result }: Answer, state: unknown): void {
    const { evidence } = this.context
    const line = {
      session_id: this.sessionId(),
      timestamp: new Date().toISOString(),
      arguments: call.arguments ?? {},
      result: { message, ...result },
      observed: narrate(this.play.world, this.tracedState, state),
    }
    this.tracedState = state
    if ('action' in call) evidence.trace({ ...line, role: 'world_action', action: call.action, accepted, code })
    else evidence.trace({ ...line, role: 'host_control', control: call.control })
  }

  /** The session's root stands for the whole actor. Until the harness has named it, lines go under the world's own. */
  private sessionId(): string {
    const { evidence } = this.context
    if (evidence.rootSession && evidence.rootSession !== this.earlierRoot) return evidence.rootSession
    const root = { parent_session_id: null, parent_tool_call_id: null }
    if (!this.hasOwnSession) evidence.trace({ session_id: WORLD_SESSION, role: 'session', ...root })
    this.hasOwnSession = true
    return WORLD_SESSION
  }
}

/** A journey goes on only for an agent that stopped by choice: a crash or a cut-off earns no fresh start. */
function endedItsTurn({ completion, providerError }: SessionEnd): boolean {
  return !providerError && (completion === 'end_turn' || completion === 'children_aborted')
}
