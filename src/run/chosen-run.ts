import { resolve } from 'node:path'
import { openPackage } from '../evidence/open-package.ts'
import { findRun } from '../evidence/run-folder.ts'
import { look } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'

/** How much of a run its reader needs. The rest of a package is checked, but not unpacked. */
const PARTS = { all: /^/, records: /^((manifest|trials(\/[^/]+){5}\/record)\.json|spend\.tsv)$/ }

/**
 * The folder of the run that a user names. A path needs no project, so no config of one is run for it.
 * A package's folder is removed when this process ends, however it ends.
 */
export async function chosenRun(run = '', part: keyof typeof PARTS = 'all', cwd = '.'): Promise<string> {
  const path = resolve(cwd, run)
  const found = run ? look(path) : undefined
  if (found?.isFile()) {
    const { scratchRoot } = await import('../environments/scratch.ts')
    const folder = openPackage(path, PARTS[part], scratchRoot())
    if (!look(resolve(folder, 'manifest.json')))
      throw new ConfigError({ file: path, message: 'holds no run: it has no manifest.json' })
    return folder
  }
  if (found || run.includes('/')) return findRun(cwd, path)
  const { loadProject } = await import('../config/project.ts')
  return findRun((await loadProject(resolve(cwd))).root, run || undefined)
}
