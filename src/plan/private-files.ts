import type { Declaration } from '../config/declaration.ts'
import { declareAll } from '../config/declare-all.ts'
import type { Project } from '../config/project.ts'
import { absolute } from '../files/absolute.ts'
import { baselineFileOf } from '../gate/declared.ts'
import { isPath } from './paths.ts'

/** The files of all of a project's suites that no agent may read, whichever suites are run. */
export function privateFilesOfProject(project: Project): string[] {
  return declareAll(project, [], []).flatMap(privateFilesOf)
}

/** A suite's own file, its baseline, and the worlds and profiles that it names by path. */
export function privateFilesOf(declaration: Declaration): string[] {
  const { file, config, folderOf } = declaration
  const named = config.tasks.flatMap((entry) => (typeof entry === 'object' ? [entry.world, entry.profile] : []))
  const worlds = named.flatMap((name) => (name && isPath(name) ? absolute(folderOf('tasks'), name) : []))
  return [file, baselineFileOf(declaration), ...worlds].filter((path) => path !== null)
}
