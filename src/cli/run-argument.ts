import { existsSync } from 'node:fs'
import { loadProject } from '../config/project.ts'
import { findRun } from '../evidence/run-folder.ts'

/** The folder of the run that an argument names. A path needs no project, so no config of one is run for it. */
export async function chosenRun(run: string | undefined): Promise<string> {
  const cwd = process.cwd()
  return findRun(run && existsSync(run) ? cwd : (await loadProject(cwd)).root, run)
}
