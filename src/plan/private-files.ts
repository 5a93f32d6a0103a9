import type { Declaration } from '../config/declaration.ts'
import { declareAll } from '../config/declare-all.ts'
import type { Project } from '../config/project.ts'
import { absolute } from '../files/absolute.ts'
import { ancestors, isWithin, trace } from '../files/paths.ts'
import { baselineFileOf, recordingFileOf } from '../gate/declared.ts'
import { baseOf, isPath } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { scorerFiles } from './scorer-spec.ts'

/** The files of all of a project's suites that no agent may read, whichever suites are run. */
export function privateFilesOfProject(project: Project): string[] {
  return declareAll(project, [], []).flatMap(privateFilesOf)
}

/** A suite's own file, its baseline and recording, and the worlds, profiles, data sets and scorers' files that it names. */
export function privateFilesOf(declaration: Declaration): string[] {
  const { file, config, folderOf } = declaration
  const named = config.tasks.flatMap((entry) => (typeof entry === 'object' ? [entry.world, entry.profile] : []))
  const entries = config.tasks.filter((entry) => typeof entry === 'object')
  const ofRows = entries.flatMap(({ dataset, scorers }) => [
    ...(typeof dataset === 'string' ? [absolute(folderOf('tasks'), dataset)] : []),
    ...scorerFiles(scorers, folderOf('tasks')),
  ])
  const worlds = named.flatMap((name) => (name && isPath(name) ? absolute(folderOf('tasks'), name) : []))
  const baseline = baselineFileOf(declaration)
  return [
    file,
    baseline,
    baseline && recordingFileOf(baseline),
    ...worlds,
    ...ofRows,
    ...scorerFiles(config.scorers, folderOf('scorers')),
  ].filter((path) => path !== null)
}

/** The project's folder, and the nearest that holds both a suite and its first packages, since a suite may lie anywhere. */
export function projectFoldersOf(project: Project, { config, folderOf }: Declaration): string[] {
  const folder = folderOf('tasks')
  const [first] = config.tasks.flatMap((entry) => (typeof entry === 'string' ? entry : entry.path) ?? [])
  const shared = first && ancestors(folder).find((above) => isWithin(baseOf(folder, first), above))
  return [...new Set([project.root, shared || project.root].map((path) => trace(path).real))]
}

/** What is hidden from every agent for a reason other than a treatment. It is fixed at the first call. */
export function privatePaths(planning: SuitePlanning): Set<string> {
  return planning.once('private paths', () => new Set(planning.hidden))
}
