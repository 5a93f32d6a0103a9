import { existsSync, statSync } from 'node:fs'
import { declareAll } from '../config/declare-all.ts'
import type { Project } from '../config/project.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { ConfigError } from '../input/errors.ts'

/** A task as a command names it: packages by their path or glob, a world by its name or its file. */
export async function taskEntryOf(task: string, world: Pick<TaskEntry, 'profile' | 'seeds'>): Promise<TaskEntry> {
  const isWorld =
    /\.[cm]?[jt]s$/.test(task) || (!existsSync(task) && (await import('../worlds/built-in.ts')).isBuiltInWorld(task))
  if (isWorld) return { world: existsSync(task) && !/^[./]/.test(task) ? `./${task}` : task, ...world }
  if (world.profile ?? world.seeds) throw new ConfigError(`"${task}" is not a world, so it takes no profile or seed`)
  return { path: task }
}

/** True if each argument is a suite's file, or a name that only a suite has. */
export async function namesSuites(project: Project, words: string[]): Promise<boolean> {
  const { isBuiltInWorld } = await import('../worlds/built-in.ts')
  const isName = (word: string): boolean =>
    !existsSync(word) && !isBuiltInWorld(word) && declareAll(project, [], []).some(({ name }) => name === word)
  return words.every(
    (word) => (/\.ya?ml$/.test(word) && !statSync(word, { throwIfNoEntry: false })?.isDirectory()) || isName(word),
  )
}
