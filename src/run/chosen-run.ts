import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { findRun, type RunPart } from '../evidence/run-folder.ts'

/** The folder of the run that a user names. A path needs no project, so no config of one is run for it. */
export async function chosenRun(run: string | undefined, part: RunPart = 'all', cwd = '.'): Promise<string> {
  if (run && (run.includes('/') || existsSync(resolve(cwd, run)))) return findRun(cwd, resolve(cwd, run), part)
  const { loadProject } = await import('../config/project.ts')
  return findRun((await loadProject(resolve(cwd))).root, run, part)
}
