import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { TestProject } from 'vitest/node'

/** Narrows what a project's globs find, at the start and in watch mode. */
export function keepTestFiles(project: TestProject, isWanted: (file: string) => boolean): void {
  const glob = project.globTestFiles.bind(project)
  const matches = project.matchesTestGlob.bind(project)
  project.globTestFiles = async (filters) => {
    const found = await glob(filters)
    // Vitest has cached the whole list, and its watcher asks that.
    const cache = project as unknown as { _removeCachedTestFile(file: string): void }
    for (const file of found.testFiles) if (!isWanted(file)) cache._removeCachedTestFile(file)
    return { ...found, testFiles: found.testFiles.filter(isWanted) }
  }
  project.matchesTestGlob = (file, source) => isWanted(file) && matches(file, source)
}

/** True below the `trials/` of a run. Every Vitest command loads this, so it does without the code that reads runs. */
export function isEvidence(file: string): boolean {
  return [...file.matchAll(/\/trials(?=\/)/g)].some(({ index }) =>
    existsSync(join(file.slice(0, index), 'manifest.json')),
  )
}
