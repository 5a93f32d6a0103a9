import { resolve } from 'node:path'
import { chooseSuiteFiles, type SuiteFile } from '../config/choose-suites.ts'
import { isHandWritten } from '../config/hand-written.ts'
import type { Project } from '../config/project.ts'
import type { RunManifest } from '../contracts/manifest.ts'
import { holdsRun } from '../evidence/recognise-run.ts'
import { readManifest } from '../evidence/run-folder.ts'
import { ConfigError } from '../input/errors.ts'
import { chooseFolder } from './place.ts'
import type { RunOptions } from './run.ts'

/** The suites and the shard that a command means. A bare resume means the run's own: it must not pay for others. */
export function chooseWork(
  project: Project,
  wanted: string[],
  cwd: string,
  options: RunOptions,
): { files: SuiteFile[]; shard: RunOptions['shard'] } {
  const resumed = resumedManifest(options)
  const shard = options.shard ?? resumed?.shard ?? undefined
  if (wanted.length > 0 || !resumed?.suites.length) return { files: chooseSuiteFiles(project, wanted, cwd), shard }
  const files = resumed.suites.flatMap(({ file, name }) =>
    file && !isHandWritten(file) ? [{ file: resolve(project.root, file), name }] : [],
  )
  if (files.length === 0)
    throw new ConfigError(
      `the run ${resumed.run_id} came from no suite file. Resume it in the way that it was started.`,
    )
  return { files, shard }
}

function resumedManifest({ root, out, resume }: RunOptions): RunManifest | null {
  if (!resume || (resume === true && out && !holdsRun(out))) return null
  return readManifest(chooseFolder(root, '', out, resume))
}
