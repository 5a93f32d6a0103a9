import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { Place } from '../contracts/faults.ts'
import type { TaskEntry } from '../contracts/suite-schema.ts'
import type { Task } from '../contracts/task.ts'
import { absolute } from '../files/absolute.ts'
import { isWithin } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { loadArtefactTask } from '../tasks/artefact-task.ts'
import { isPackage } from '../tasks/package.ts'
import { baseOf, matchPaths, shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

/** A task's id is one folder name in a run. */
const MAX_ID_BYTES = 200

export interface PlannedTask {
  task: Task
  check: boolean
  place: Place
}

/** A suite's tasks, by id. */
export async function planTasks(planning: SuitePlanning): Promise<PlannedTask[]> {
  const { config, locate } = planning.declaration
  const planned = new Map<string, PlannedTask>()
  for (const [index, item] of config.tasks.entries()) {
    if (!item) continue
    const path = ['tasks', index]
    const entry: TaskEntry = typeof item === 'string' ? { path: item } : item
    const place = locate(path)
    for (const task of (await planning.check(path, () => loadEntry(entry, index, planning))) ?? []) {
      // Some file systems would give two ids that differ only in case the same folder.
      const key = task.id.toLowerCase()
      const other = planned.get(key)
      if (other && (task.folder ? other.task.folder !== task.folder : other.task.digest !== task.digest)) {
        const [first, second] = [other.task, task].map(({ folder, files }) => shown(folder ?? files.at(-1) ?? ''))
        planning.fault(path, `two tasks have the id "${task.id}": ${first} and ${second}`)
      }
      if (Buffer.byteLength(task.id) > MAX_ID_BYTES)
        planning.fault(path, `the id "${task.id}" is over ${MAX_ID_BYTES} bytes long`)
      planned.set(key, { task, place, check: entry.check ?? other?.check ?? true })
      for (const file of task.files) planning.hidden.add(file)
      for (const file of [...task.files, ...(task.linked ?? [])]) planning.dependencies.add(file)
    }
  }
  return [...planned.values()].sort((a, b) => (a.task.id < b.task.id ? -1 : 1))
}

async function loadEntry(entry: TaskEntry, index: number, planning: SuitePlanning): Promise<Task[]> {
  const folder = planning.declaration.folderOf('tasks')
  if (entry.path === undefined) {
    const { world } = entry
    if (world === undefined) throw new ConfigError('a task needs a "path" or a "world"')
    const { loadWorldTasks } = await import('../worlds/index.ts')
    return loadWorldTasks({ ...entry, world }, folder)
  }
  if (entry.world ?? entry.profile ?? entry.seeds)
    throw new ConfigError('"path" does not go with "world", "profile" or "seeds"')
  planning.dependencies.add(baseOf(folder, entry.path))
  const matches = matchPaths(folder, entry.path)
  if (matches.length === 0)
    throw new ConfigError(`"${entry.path}" matches nothing (looked at ${shown(absolute(folder, entry.path))})`)
  const packages = new Set(matches.flatMap((match) => findPackages(match.replace(/\/task\.toml$/, ''), [])))
  if (packages.size === 0)
    throw new ConfigError(`"${entry.path}" holds no task package: none of its folders has a task.toml`)
  const tasks: Task[] = []
  for (const found of packages) {
    const task = await planning.check(['tasks', index], () =>
      planning.shared.once(`task ${found}`, () => loadArtefactTask(found)),
    )
    if (task) tasks.push(task)
  }
  return tasks
}

function findPackages(folder: string, above: string[]): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return []
  // One that lacks only its task.toml is taken too, so that it is reported and not passed over.
  if (isPackage(folder) || ['instruction.md', 'tests'].every((name) => existsSync(join(folder, name)))) return [folder]
  // A link back up would give every package again, under a longer id.
  const real = realpathSync(folder)
  if (above.some((parent) => isWithin(parent, real))) return []
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isFile() && !entry.name.startsWith('.') && entry.name !== 'node_modules')
    .flatMap(({ name }) => findPackages(join(folder, name), [...above, real]))
}
