import { parse, resolve } from 'node:path'
import type { World } from '../contracts/world.ts'
import { digestOf } from '../files/digest.ts'
import { ConfigError } from '../input/errors.ts'
import { suggest, type Violation, violations } from '../input/validate.ts'
import { readJsonFile } from './json-file.ts'
import type { LoadedWorld } from './load-world.ts'
import { seededRandom } from './random.ts'

/** Where an episode starts. */
export interface Start {
  /** The last part of the task's id. */
  name: string
  /** Differs between any two profiles of one world. */
  identity: string
  file?: string
  profile(): unknown
}

/** A profile by its name, as `seed-N`, or by the path of a JSON file. With no name, the world's default. */
export async function loadProfile(loaded: LoadedWorld, name: string | undefined, folder: string): Promise<Start> {
  const { profiles = {}, generate } = loaded.world
  const chosen = name ?? Object.keys(profiles)[0]
  if (chosen === undefined) return generate ? seededStart(loaded, 1) : fixedStart('default', {})
  if (Object.hasOwn(profiles, chosen)) return fixedStart(chosen, profiles[chosen])
  if (/^seed-\d+$/.test(chosen)) return seededStart(loaded, Number(chosen.slice('seed-'.length)))
  if (!/[./]/.test(chosen)) {
    const hint = `${suggest(chosen, Object.keys(profiles))} Name a profile of your own by its path: ./profile.json`
    throw new ConfigError(`The world ${loaded.world.name} has no profile "${chosen}".${hint}`)
  }
  const file = resolve(folder, chosen)
  const profile = await readJsonFile(file, (value) => profileFaults(loaded.world, value))
  return { ...fixedStart(parse(file).name.normalize(), profile), file }
}

export function seededStart({ world }: LoadedWorld, seed: number): Start {
  if (!world.generate) throw new ConfigError(`The world ${world.name} has no "generate", so it takes no seeds.`)
  const name = `seed-${seed}`
  return { name, identity: name, profile: () => world.generate?.(seededRandom(seed), seed) }
}

export function profileFaults(world: World, profile: unknown): Violation[] {
  const faults = world.profileSchema ? violations(world.profileSchema, profile) : []
  if (faults.length > 0) return faults
  const found = world.checkProfile?.(profile) ?? []
  return found.map(({ path, message }) => ({ path, message: `"${path.join('.')}" ${message}` }))
}

function fixedStart(name: string, profile: unknown): Start {
  return { name, identity: digestOf(profile ?? null), profile: () => profile }
}
