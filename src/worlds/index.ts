import type { TaskEntry } from '../contracts/task-schema.ts'
import { ConfigError } from '../input/errors.ts'
import { tryWorld } from './check-world.ts'
import { loadProfile, type Start, seededStart } from './load-profile.ts'
import { type LoadedWorld, loadWorld } from './load-world.ts'

/** The world and the starting points of one `world` entry of a suite. Paths resolve against `folder`. */
export async function loadWorldEntry(
  { world: name, profile, seeds }: TaskEntry & { world: string },
  folder: string,
): Promise<{ loaded: LoadedWorld; starts: Start[] }> {
  if (profile !== undefined && seeds !== undefined) {
    throw new ConfigError('Give "profile" or "seeds", not both. Two entries can name the same world.')
  }
  const loaded = await loadWorld(name, folder)
  const list = typeof seeds === 'number' ? Array.from({ length: seeds }, (_, index) => index + 1) : seeds
  const starts = list?.map((seed) => seededStart(loaded, seed)) ?? [await loadProfile(loaded, profile, folder)]
  if (!loaded.builtIn) tryWorld(loaded, starts[0] as Start)
  return { loaded, starts }
}
