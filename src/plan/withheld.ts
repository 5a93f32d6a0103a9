import { realpathSync } from 'node:fs'
import { matchPaths } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

/** The real path of each file and folder that a suite's treatments name for the package in this folder. None is staged. */
export function namedByTreatments(taskFolder: string, planning: SuitePlanning): string[] {
  const base = planning.declaration.folderOf('treatments')
  return Object.values(planning.treatments)
    .flatMap(({ skills = [], instruction_file }) => [...skills, instruction_file ?? []].flat())
    .flatMap((reference) =>
      matchPaths(
        base,
        reference.replaceAll('{task}', () => taskFolder),
      ),
    )
    .map((path) => realpathSync(path.replace(/\/SKILL\.md$/, '')))
}
