import type { JsonObject } from '../contracts/json.ts'
import type { WorldScore } from '../contracts/world.ts'
import { ConfigError } from '../input/errors.ts'
import { catalogueOf } from './endpoint/actor.ts'
import { judge } from './judge.ts'
import { loadProfile, seededStart } from './load-profile.ts'
import { loadWorld } from './load-world.ts'
import { type Answer, Play } from './play.ts'
import { stepsFileOf } from './replay.ts'

export interface WorldStart {
  profile?: string
  seed?: number
}

/** A world played from code or by hand: the same rules and sessions as in a trial, with no agent and no limits. */
export interface OpenWorld {
  /** Its code and its profile. */
  readonly files: string[]
  readonly instruction: string
  readonly actions: ReturnType<typeof catalogueOf>
  /** The world's reason for ending, or null. */
  readonly termination: string | null
  observe(): JsonObject
  act(action: string, args?: JsonObject): Answer
  control(control: string, args?: JsonObject): Answer
  /** What the host does when an agent ends its turn: gives the control's answer, and whether a session follows. */
  endTurn(): { control: Answer | null; continues: boolean }
  /** Replays the play so far, and scores it. */
  evaluate(): WorldScore
  /** The play so far, as `aec world replay` reads it. */
  steps(): JsonObject
}

export async function openWorld(name: string, { profile, seed }: WorldStart, folder: string): Promise<OpenWorld> {
  if (profile !== undefined && seed !== undefined) throw new ConfigError('Give "profile" or "seed", not both.')
  const loaded = await loadWorld(name, folder)
  const start = seed === undefined ? await loadProfile(loaded, profile, folder) : seededStart(loaded, seed)
  const play = new Play(loaded.world, start.profile())
  const held: Answer = { accepted: false, code: 'episode-closed', message: 'This session is over. End the turn.' }
  return {
    get instruction() {
      return play.instruction
    },
    get termination() {
      return play.termination
    },
    files: start.file ? [...loaded.files, start.file] : loaded.files,
    actions: catalogueOf(loaded.world),
    observe: () => play.heldView ?? play.observe(),
    act: (action, args = {}) => (play.heldView ? held : play.step({ action, arguments: structuredClone(args) })),
    control: (control, args = {}) => play.step({ control, arguments: structuredClone(args) }),
    endTurn: () => {
      const { control, continues } = play.endSession()
      return { control: control?.answer ?? null, continues }
    },
    evaluate: () => judge(play),
    steps: () => stepsFileOf(loaded.source, play),
  }
}
