import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll } from 'vitest'
import { createProject, type Project } from './project.ts'

/** One project for all the tests of a file. `prepare` gets the function that registers a clean-up. */
export function useProject(prepare: (project: Project, finished) => unknown): () => Project {
  const cleanups: (() => unknown)[] = []
  let project: Project
  afterAll(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup()
  })
  beforeAll(async () => {
    const finished = (cleanup) => void cleanups.push(cleanup)
    project = createProject({}, finished)
    await prepare(project, finished)
  })
  return () => project
}

export function addressOnDisk(run: string, route = {}): string {
  return `${pathToFileURL(`${run}/report.html`)}#${new URLSearchParams(route)}`
}

/** The texts of a table's cells, by row, with its head first. */
export function tableIn(page, region: string): Promise<string[][]> {
  return page
    .getByRole('region', { name: region, exact: true })
    .locator('tr')
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())))
}
