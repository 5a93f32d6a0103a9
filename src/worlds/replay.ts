import { dirname } from 'node:path'
import type { JsonObject } from '../contracts/json.ts'
import { ConfigError } from '../input/errors.ts'
import { violations } from '../input/validate.ts'
import { readJsonFile } from './json-file.ts'
import { judge } from './judge.ts'
import { loadProfile, profileFaults } from './load-profile.ts'
import { loadWorld } from './load-world.ts'
import { type Answer, type Call, Play } from './play.ts'
import { text } from './schemas.ts'

export interface Replay {
  initial: JsonObject
  steps: { accepted: boolean; code: string | null; observation: JsonObject; result: JsonObject }[]
  final: { terminated: boolean; reward: number; evaluation: JsonObject | null }
}

interface StepsFile {
  world: string
  /** A name, a path, or the profile itself. */
  profile?: unknown
  steps: Call[]
}

const fileSchema = {
  type: 'object',
  required: ['world', 'steps'],
  expected: 'an object with "world", "profile" and "steps"',
  properties: {
    world: text,
    steps: {
      type: 'array',
      expected: 'a list',
      items: {
        type: 'object',
        properties: { action: { type: 'string' }, control: { type: 'string' } },
        expected: 'an object with either "action" or "control"',
        not: { oneOf: [{ required: ['action', 'control'] }, { properties: { action: false, control: false } }] },
      },
    },
  },
}

/** Takes the steps of a file directly, without sessions, decision ids or limits. */
export async function replayFile(file: string, profileName?: string): Promise<Replay> {
  const trace = (await readJsonFile(file, (value) => violations(fileSchema, value))) as StepsFile
  const loaded = await loadWorld(trace.world, dirname(file))
  let { profile } = trace
  if (profileName !== undefined) profile = (await loadProfile(loaded, profileName, process.cwd())).profile()
  else if (profile === undefined || typeof profile === 'string') {
    profile = (await loadProfile(loaded, profile, dirname(file))).profile()
  } else {
    const faults = profileFaults(loaded.world, profile).map(({ message }) => ({
      file,
      message: `"profile": ${message}`,
    }))
    if (faults.length > 0) throw new ConfigError(faults)
  }
  const play = new Play(loaded.world, profile)
  const initial = play.observe()
  const steps = trace.steps.map((call) => describeStep(play.step(call), play))
  const { reward, details = null } = judge(play)
  return { initial, steps, final: { terminated: play.termination !== null, reward, evaluation: details } }
}

function describeStep({ accepted, code, message, result }: Answer, play: Play): Replay['steps'][number] {
  return { accepted, code: accepted ? null : code, observation: play.observe(), result: result ?? { code, message } }
}

/** A file that replays this play wherever its world is found, since it holds the profile itself. */
export function stepsFileOf(world: string, { profile, moves }: Play): JsonObject {
  return { world, profile, steps: moves.map(({ call }) => call) }
}
