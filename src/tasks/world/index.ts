import { hash } from 'node:crypto'
import type { Limits } from '../../contracts/plan.ts'
import type { Episode, Solution, Task, TaskContext } from '../../contracts/task.ts'
import type { Start } from '../../worlds/load-profile.ts'
import type { LoadedWorld } from '../../worlds/load-world.ts'
import { Play } from '../../worlds/play.ts'
import { type Played, WorldEpisode } from './episode.ts'
import { policySolution } from './policy.ts'

/** Each reply is kept for an exact retry, so an agent in an endless loop would otherwise fill the runner's memory. */
const DEFAULT_SECONDS = 30 * 60
const DEFAULT_ACTIONS = 10_000
/** A world may offer another session for as long as the agent leaves it unfinished. */
const DEFAULT_SESSIONS = 100

/** A world with one profile. It is small, and draws no profile until it is opened, since a suite may hold very many. */
export class WorldTask implements Task<Played> {
  readonly id: string
  readonly kind = 'world'
  readonly digest: string
  readonly files: string[]
  readonly folder = null
  readonly limits: Limits
  readonly solution?: Solution
  private readonly loaded: LoadedWorld
  private readonly start: Start

  constructor(loaded: LoadedWorld, start: Start) {
    const { world, files } = loaded
    this.id = `${world.name}/${start.name}`
    this.digest = hash('sha256', `${loaded.digest}:${start.identity}`)
    this.files = start.file ? [...files, start.file] : files
    this.limits = { time: DEFAULT_SECONDS, actions: DEFAULT_ACTIONS, sessions: DEFAULT_SESSIONS, ...world.limits }
    this.solution = world.policy && policySolution
    this.loaded = loaded
    this.start = start
  }

  async open(context: TaskContext): Promise<Episode<Played>> {
    return new WorldEpisode(new Play(this.loaded.world, this.start.profile()), context)
  }
}
