// What treatments name, and so what is kept from the arms that do not name it.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { escapePath } from 'tinyglobby'
import type { TreatmentConfig } from '../contracts/agent-schema.ts'
import { installationOf } from '../environments/installation/index.ts'
import { isRuntime } from '../environments/installation/runtime.ts'
import { isBroad, SYSTEM_FOLDERS } from '../environments/places.ts'
import { absolute } from '../files/absolute.ts'
import { ancestors, isWithin, list, look, trace } from '../files/paths.ts'
import { isPath, matchPaths } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { reachOf } from './skill-references.ts'

export const TASK = '{task}'
/** A skill that ships with this package or with the agent. */
const SHIPPED = /^(aec|prime):/

/** The real path of each file and folder that a suite's treatments name for the package in this folder. None is staged. */
export function namedByTreatments(taskFolder: string, planning: SuitePlanning): string[] {
  const environment = trace(join(taskFolder, 'environment')).real
  const named = Object.keys(planning.treatments).flatMap((treatment) => namedBy(treatment, taskFolder, planning))
  const parts = named.filter((path) => isWithin(path, environment)).flatMap((path) => partsOfSkill(path, environment))
  return [...new Set([...named, ...parts])].filter((path) => !isWithin(environment, path))
}

/** The real paths that one treatment names for a task, which has no folder if it is a world. Bad references name nothing. */
export function namedBy(treatment: string, taskFolder: string | undefined, planning: SuitePlanning): string[] {
  const declared = planning.treatments[treatment] ?? {}
  const place = variesByTask(declared) ? taskFolder : undefined
  return planning.once(`named ${treatment} ${place}`, () => {
    const applies = (reference: string): boolean => place !== undefined || !reference.includes(TASK)
    const skills = (declared.skills ?? []).filter((reference) => applies(reference) && !SHIPPED.test(reference))
    const instructions = [declared.instruction_file ?? []].flat().filter(applies)
    return [
      ...skills.flatMap((reference) => matchSkills(reference, place, planning)),
      ...instructions.map((reference) => pathOf(reference, place, planning)).filter((file) => look(file)?.isFile()),
      ...pathsIn([declared.env, declared.options, declared.mcp_servers], planning),
    ].map((path) => trace(path).real)
  })
}

/** What any treatment names, for a task that has no folder. */
export function namedByAll(planning: SuitePlanning): string[] {
  return Object.keys(planning.treatments).flatMap((treatment) => namedBy(treatment, undefined, planning))
}

/** The files of the user's that go with the scripts of a treatment's MCP servers: their imports, and their own folders. */
export function reachOfServers(treatment: string, planning: SuitePlanning): string[] {
  const bounds = { root: null, projects: planning.projects, withheld: [] }
  const commands = Object.values(planning.treatments[treatment]?.mcp_servers ?? {}).map(({ command }) => command)
  const scripts = pathsIn(commands, planning).filter((path) => look(path)?.isFile())
  const reached = scripts
    .map((script) => installationOf(script, bounds))
    .flatMap(({ files, readable }) => [...files, ...readable])
  return reached
    .map((path) => trace(path).real)
    .filter((path) => isUsers(path, planning) && !/\/node_modules(\/|$)/.test(path))
}

export function variesByTask({ skills = [], instruction_file }: TreatmentConfig): boolean {
  return [...skills, instruction_file].some((reference) => reference?.includes(TASK))
}

/** A reference as an absolute path, with the task's folder filled in. */
export function pathOf(reference: string, taskFolder: string | undefined, planning: SuitePlanning): string {
  return absolute(planning.declaration.folderOf('treatments'), withTask(reference, taskFolder))
}

/** The folders that a path or a glob matches, or whose `SKILL.md` it matches. */
export function matchSkills(reference: string, taskFolder: string | undefined, planning: SuitePlanning): string[] {
  const plain = pathOf(reference, taskFolder, planning)
  const pattern = existsSync(plain) ? plain : withTask(reference, taskFolder && escapePath(taskFolder))
  return matchPaths(planning.declaration.folderOf('treatments'), pattern)
    .map((match) => match.replace(/\/(SKILL|skill)\.md$/, ''))
    .filter((match) => look(match)?.isDirectory())
}

/** The real paths of the user's files and folders that these settings name, at any depth, alone or in a list like PATH. */
export function pathsIn(settings: unknown, planning: SuitePlanning): string[] {
  if (typeof settings === 'object' && settings !== null)
    return Object.values(settings).flatMap((value) => pathsIn(value, planning))
  if (typeof settings !== 'string') return []
  const bases = (['agents', 'treatments'] as const).map((key) => planning.declaration.folderOf(key))
  const texts = new Set([settings, ...settings.split(delimiter), ...settings.split(/[\s=,]/)])
  return [...texts].flatMap((text) =>
    bases.flatMap((base) => {
      const path = absolute(base, text)
      // A bare word, such as "fast", is a value even if something here has that name.
      const isNamed = (isPath(text) || /[^./][./]/.test(text)) && look(path) !== undefined
      return isNamed && isUsers(trace(path).real, planning) ? trace(path).real : []
    }),
  )
}

/** These paths without those in `kept`. A folder that holds something kept gives way to its other entries. */
export function allBut(paths: string[], kept: string[]): string[] {
  return paths.flatMap((path) => {
    if (kept.includes(path)) return []
    if (!kept.some((inner) => isWithin(inner, path))) return [path]
    const entries = list(path).map(({ name }) => join(path, name))
    return allBut(entries, kept)
  })
}

/** The files of a plugin in a package's environment that one of its skills uses. Others are the task's own data. */
function partsOfSkill(folder: string, environment: string): string[] {
  if (!look(folder)?.isDirectory()) return []
  try {
    const { files, root } = reachOf(folder)
    const isPlugin = !isWithin(environment, root)
    const others = [...files.values()].filter((file) => !isWithin(file, folder))
    return others.filter((file) => !isWithin(file, environment) || (isPlugin && isWithin(file, root)))
  } catch {
    // Planning the treatment reports the fault.
    return []
  }
}

/** False for what every arm needs: a project or home as a whole, a device, and the system's or a runtime's files. */
function isUsers(path: string, { projects }: SuitePlanning): boolean {
  const stats = look(path)
  if (!stats?.isFile() && (!stats?.isDirectory() || isBroad(path, projects))) return false
  const isInProject = projects.some((project) => project !== '/' && isWithin(path, project))
  if (!isInProject && [...SYSTEM_FOLDERS, '/dev', '/proc', '/sys'].some((system) => isWithin(path, system)))
    return false
  return !ancestors(path).some((above) => isRuntime(above, projects))
}

function withTask(reference: string, folder: string | undefined): string {
  return reference.replaceAll(TASK, () => folder ?? TASK)
}
