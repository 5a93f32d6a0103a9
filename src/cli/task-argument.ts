import { existsSync } from 'node:fs'
import type { TaskEntry } from '../contracts/suite-schema.ts'
import { ConfigError } from '../input/errors.ts'

/** A task as a command names it: packages by their path or glob, a world by its name or its file. */
export async function taskEntryOf(task: string, world: Pick<TaskEntry, 'profile' | 'seeds'>): Promise<TaskEntry> {
  const isWorld =
    /\.[cm]?[jt]s$/.test(task) || (!existsSync(task) && (await import('../worlds/built-in.ts')).isBuiltInWorld(task))
  if (isWorld) return { world: existsSync(task) && !/^[./]/.test(task) ? `./${task}` : task, ...world }
  if (world.profile ?? world.seeds) throw new ConfigError(`"${task}" is not a world, so it takes no profile or seed`)
  return { path: task }
}
