import { hash } from 'node:crypto'
import type { Context } from '../contracts/context.ts'
import type { Harness } from '../contracts/harness.ts'
import type { Limits } from '../contracts/plan.ts'
import type { Episode, Frozen, Score, Task } from '../contracts/task.ts'
import { CHART_LOG } from '../contracts/world.ts'
import { messageOf } from '../input/errors.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { chartOf } from './chart.ts'
import { type Played, WorldEpisode } from './episode.ts'
import { judge } from './judge.ts'
import type { Start } from './load-profile.ts'
import type { LoadedWorld } from './load-world.ts'
import { Play } from './play.ts'
import { policyHarness } from './reference.ts'
import { stepsFileOf } from './replay.ts'

/** Each reply is kept for an exact retry, so an agent in an endless loop would otherwise fill the runner's memory. */
const DEFAULT_ACTIONS = 10_000
/** A world may offer another session for as long as the agent leaves it unfinished. */
const DEFAULT_SESSIONS = 100

/** A world with one profile. It is small, and draws no profile until it is opened, since a suite may hold very many. */
export class WorldTask implements Task<Played> {
  readonly id: string
  readonly kind = 'world'
  readonly digest: string
  readonly verifierDigest: string
  readonly files: string[]
  readonly folder = null
  readonly limits: Limits
  readonly reference?: Pick<Harness, 'act'>
  private readonly loaded: LoadedWorld
  private readonly start: Start

  constructor(loaded: LoadedWorld, start: Start) {
    const { world, files } = loaded
    this.id = `${world.name}/${start.name}`
    this.digest = hash('sha256', `${loaded.digest}:${start.identity}`)
    this.verifierDigest = loaded.digest
    this.files = start.file ? [...files, start.file] : files
    this.limits = { actions: DEFAULT_ACTIONS, sessions: DEFAULT_SESSIONS, ...world.limits }
    this.reference = world.policy && policyHarness
    this.loaded = loaded
    this.start = start
  }

  async open(context: Context): Promise<Episode<Played>> {
    return new WorldEpisode(new Play(this.loaded.world, this.start.profile()), context)
  }

  async verify({ state: { play, fault } }: Frozen<Played>, { evidence }: Context): Promise<Score> {
    const { source } = this.loaded
    const keep = (name: string, value: unknown): void => {
      if (value !== undefined) evidence.log(name).write(`${JSON.stringify(value)}\n`)
    }
    // Written only now that the agent is gone, since the profile holds the answer.
    keep('world/steps.json', stepsFileOf(source, play))
    if (fault) throw new InvalidTrial('host_error', fault)
    const { reward, details = null, parts } = judge(play)
    keep('world/score.json', parts)
    try {
      keep(CHART_LOG, chartOf(play))
    } catch (error) {
      evidence.cut(`logs/${CHART_LOG}`, `could not be drawn: ${messageOf(error)}`)
    }
    return { reward, details }
  }
}
