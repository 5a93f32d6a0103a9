import type { SuiteFolder } from '../environments/workspace/read-folder.ts'
import { offThread } from '../files/off-thread.ts'
import { isWithin, look, trace } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

const reader = offThread<typeof import('../environments/workspace/read-folder.ts')>(
  'environments/workspace/read-folder.ts',
)

/** Reads the folder of a `files` key, once however many tasks name it. See `readSuiteFolder` for the layout. */
export function planFolder(
  folder: string,
  top: string,
  beside: Record<string, number>,
  planning: SuitePlanning,
): Promise<SuiteFolder> {
  return planning.once(`folder ${top} ${folder}`, async () => {
    if (!look(folder)?.isDirectory()) throw new ConfigError(`"files" must be a folder, and ${shown(folder)} is none`)
    const real = trace(folder).real
    if (planning.projects.some((project) => isWithin(project, real)))
      throw new ConfigError(
        `"files" is ${shown(folder)}, which holds the whole project. Give the files a folder of their own`,
      )
    const read = await reader.readSuiteFolder(folder, top, beside)
    for (const path of [folder, ...read.linked]) planning.dependencies.add(path)
    return read
  })
}
