import type { TaskEntry } from '../contracts/suite-schema.ts'
import type { Task } from '../contracts/task.ts'
import { ConfigError } from '../input/errors.ts'
import { tryWorld } from './check-world.ts'
import { loadProfile, type Start, seededStart } from './load-profile.ts'
import { loadWorld } from './load-world.ts'
import { WorldTask } from './task.ts'

/** The tasks of one `world` entry of a suite. Paths resolve against `folder`. */
export async function loadWorldTasks(
  { world: name, profile, seeds }: TaskEntry & { world: string },
  folder: string,
): Promise<Task[]> {
  if (profile !== undefined && seeds !== undefined) {
    throw new ConfigError('Give "profile" or "seeds", not both. Two entries can name the same world.')
  }
  const loaded = await loadWorld(name, folder)
  const list = typeof seeds === 'number' ? Array.from({ length: seeds }, (_, index) => index + 1) : seeds
  const starts = list?.map((seed) => seededStart(loaded, seed)) ?? [await loadProfile(loaded, profile, folder)]
  if (!loaded.builtIn) tryWorld(loaded, starts[0] as Start)
  return starts.map((start) => new WorldTask(loaded, start))
}
