import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { Grants, TaskSetup } from '../contracts/plan.ts'
import { rowKeys } from '../contracts/scorer-schema.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { absolute } from '../files/absolute.ts'
import { isWithin } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { isPackage } from '../tasks/package/folder.ts'
import { listSome } from '../text/format.ts'
import { packageParts } from './package-parts.ts'
import { baseOf, matchPaths, shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import type { TaskParts } from './task-settings.ts'

/** A task's id is one folder name in a run. */
const MAX_ID_BYTES = 200
const OTHER_KEYS = ['path', 'git', 'ref', 'world', 'profile', 'seeds']

/** A suite's tasks, by id. */
export async function planTasks(verifier: Grants, planning: SuitePlanning): Promise<TaskSetup[]> {
  const { config, locate } = planning.declaration
  const planned = new Map<string, TaskSetup>()
  for (const [index, item] of config.tasks.entries()) {
    if (!item) continue
    const path = ['tasks', index]
    const entry: TaskEntry = typeof item === 'string' ? { path: item } : item
    const place = locate(path)
    for (const parts of (await planning.check(path, () => partsOf(entry, index, verifier, planning))) ?? []) {
      const { task } = parts
      // Some file systems would give two ids that differ only in case the same folder.
      const key = task.id.toLowerCase()
      const other = planned.get(key)
      const clash = other && clashOf(other, parts)
      if (clash) {
        planning.fault(path, `two tasks have the id "${task.id}": ${clash}`)
        if (entry.dataset) break
      }
      if (Buffer.byteLength(task.id.replace(/[%+]/g, '...')) > MAX_ID_BYTES) {
        planning.fault(path, `the id "${task.id.slice(0, 300)}" is over ${MAX_ID_BYTES} bytes long`)
        break
      }
      // In place: a copy of each of a million would take seconds.
      planned.set(key, Object.assign(parts, { place, check: entry.check ?? other?.check ?? true }))
      for (const file of task.files) planning.hidden.add(file)
      for (const file of [...task.files, ...(task.linked ?? [])]) planning.dependencies.add(file)
    }
  }
  noteRefusals([...planned.values()], planning)
  return [...planned.values()].sort((a, b) => (a.task.id < b.task.id ? -1 : 1))
}

/** What sets two tasks of one id apart. Null if they are the same task, named twice. */
function clashOf(first: TaskParts, second: TaskParts): string | null {
  const [a, b] = [first.task, second.task]
  if (a.knownAnswers ?? b.knownAnswers) return 'give each "dataset" its own "name"'
  if (b.folder ? a.folder === b.folder : a.digest === b.digest) return null
  return [a, b].map(({ folder, files }) => shown(folder ?? files.at(-1) ?? '')).join(' and ')
}

/** One line for each reason, however many tasks share it. */
export function noteRefusals(setups: Pick<TaskSetup, 'task' | 'refusal'>[], planning: SuitePlanning): void {
  const ids = new Map<string, string[]>()
  for (const { task, refusal } of setups) if (refusal && !ids.get(refusal)?.push(task.id)) ids.set(refusal, [task.id])
  for (const [refusal, refused] of ids) planning.notices.add(`not run: ${listSome(refused)}: ${refusal}.`)
}

async function partsOf(entry: TaskEntry, index: number, grants: Grants, planning: SuitePlanning): Promise<TaskParts[]> {
  const isRows = entry.dataset !== undefined
  const stray = (isRows ? OTHER_KEYS : Object.keys(rowKeys)).find((key) => entry[key as keyof TaskEntry] !== undefined)
  if (stray) throw new ConfigError(`"${stray}" ${isRows ? 'does not go with' : 'needs'} "dataset"`)
  if (isRows) return (await import('./dataset-parts.ts')).datasetParts(entry, grants, planning)
  const parts = await loadEntry(entry, index, grants, planning)
  const { scorers, user, where, sample } = { ...planning.declaration.config, ...entry }
  if (!(scorers ?? user ?? where ?? sample)) return parts
  return (await import('./declared-parts.ts')).asDeclared(parts, entry, grants, planning)
}

async function loadEntry(
  entry: TaskEntry,
  index: number,
  verifier: Grants,
  planning: SuitePlanning,
): Promise<TaskParts[]> {
  if ((entry.git ?? entry.ref) !== undefined) {
    const { checkOut, refuseLinksOut } = await import('./git-tasks.ts')
    const { folder, path } = await checkOut(entry, planning)
    const packages = packagesAt(folder, { ...entry, path }, planning)
    for (const found of packages) refuseLinksOut(found, folder)
    return loadPackages(packages, entry, index, verifier, planning)
  }
  if (entry.path === undefined) {
    const { world } = entry
    if (world === undefined) throw new ConfigError('a task needs a "path", a "dataset" or a "world"')
    return (await import('./world-parts.ts')).worldParts({ ...entry, world }, planning)
  }
  const packages = packagesAt(planning.declaration.folderOf('tasks'), { ...entry, path: entry.path }, planning)
  return loadPackages(packages, entry, index, verifier, planning)
}

function packagesAt(folder: string, entry: TaskEntry & { path: string }, planning: SuitePlanning): string[] {
  if (entry.world ?? entry.profile ?? entry.seeds)
    throw new ConfigError('"path" does not go with "world", "profile" or "seeds"')
  planning.dependencies.add(baseOf(folder, entry.path))
  const matches = matchPaths(folder, entry.path)
  if (matches.length === 0)
    throw new ConfigError(`"${entry.path}" matches nothing (looked at ${shown(absolute(folder, entry.path))})`)
  const packages = new Set(matches.flatMap((match) => findPackages(match.replace(/\/task\.toml$/, ''), [])))
  if (packages.size === 0)
    throw new ConfigError(`"${entry.path}" holds no task package: none of its folders has a task.toml`)
  return [...packages]
}

async function loadPackages(
  packages: string[],
  entry: TaskEntry,
  index: number,
  verifier: Grants,
  planning: SuitePlanning,
): Promise<TaskParts[]> {
  const planned = packages.map((found) =>
    planning.check(['tasks', index], () => packageParts(found, entry, verifier, planning)),
  )
  return (await Promise.all(planned)).filter((parts) => parts !== undefined)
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
