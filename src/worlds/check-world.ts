import { isDeepStrictEqual } from 'node:util'
import { suiteSchema } from '../contracts/suite-schema.ts'
import type { World } from '../contracts/world.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { schemaFaults, violations } from '../input/validate.ts'
import { chartOf } from './chart.ts'
import { judge } from './judge.ts'
import type { Start } from './load-profile.ts'
import type { LoadedWorld } from './load-world.ts'
import { Play } from './play.ts'
import { aboveZero, shape, text } from './schemas.ts'

/** JSON Schema has no functions, so each one is checked as this text. */
const FUNCTION = '(a function)'
const method = { const: FUNCTION, expected: 'a function' }
const object = { type: 'object', expected: 'an object' }
const actions = {
  ...object,
  minProperties: 1,
  expected: 'an object that holds one or more actions by name',
  propertyNames: text,
  additionalProperties: shape({ description: text, step: method }, { schema: object }),
}
const name = { type: 'string', pattern: '^[\\p{L}\\p{N}][\\p{L}\\p{N}_.-]*$', expected: 'letters, digits and "_.-"' }
const limits = Object.keys(suiteSchema.properties.limits.properties)

const worldSchema = shape(
  { name, instruction: text, init: method, observe: method, actions, terminated: method, evaluate: method },
  {
    id: text,
    profiles: { ...object, propertyNames: name },
    generate: method,
    profileSchema: object,
    checkProfile: method,
    controls: actions,
    dueControl: method,
    freshWorkspace: { type: 'boolean', expected: 'true or false' },
    refusalCode: method,
    policy: method,
    chart: method,
    narrate: method,
    limits: shape({}, Object.fromEntries(limits.map((key) => [key, aboveZero]))),
  },
)

/** Checks the shape of what a user's file exports. */
export function checkWorld(value: unknown, file: string): World {
  if (!isObject(value) || !('actions' in value || 'name' in value)) {
    throw new ConfigError({ file, message: 'must end in "export default defineWorld({ … })"' })
  }
  const faults = violations(worldSchema, outline(value, 3)).map(({ message }) => ({ file, message }))
  if (faults.length > 0) throw new ConfigError(faults)
  const world = value as unknown as World
  const unsound = Object.entries({ ...world.controls, ...world.actions })
    .flatMap(([owner, { schema }]) => schemaFaults(owner, schema))
    .concat(schemaFaults('profileSchema', world.profileSchema))
  if (unsound.length > 0) throw new ConfigError(unsound.map((message) => ({ file, message })))
  return world
}

/** Opens, observes and scores a world once, so that a slip in its code costs no trial. */
export function tryWorld({ world, source }: LoadedWorld, start: Start): void {
  try {
    const play = new Play(world, start.profile())
    // No replay would notice this, and two arms would be compared on different tasks under one id.
    if (!isDeepStrictEqual(play.profile, start.profile())) {
      throw new Error('"generate" gave two profiles for one seed. Draw only from its "random".')
    }
    JSON.stringify([play.instruction, play.observe(), play.termination, judge(play), chartOf(play)])
  } catch (error) {
    throw new ConfigError({
      file: start.file ?? source,
      message: `with the profile ${start.name}: ${messageOf(error)}`,
    })
  }
}

function outline(value: unknown, depth: number): unknown {
  if (typeof value === 'function') return FUNCTION
  if (depth === 0 || !isObject(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, outline(item, depth - 1)]))
}
