import { type Declaration, declareFile } from '../config/declaration.ts'
import type { Project } from '../config/project.ts'
import { findSuiteFiles } from '../config/suite-files.ts'
import { ConfigError, type Fault } from '../contracts/errors.ts'

/** The suites of some files and then of the rest of the project, unplanned. A file that cannot be read declares none. */
export function declareAll(project: Project, first: string[], faults: Fault[]): Declaration[] {
  // A hand-written test is a suite's file too, but declares nothing.
  const files = [...first.filter((file) => /\.(ya?ml|json)$/.test(file)), ...findSuiteFiles(project)]
  return [...new Set(files)].flatMap((file) => {
    try {
      return declareFile(project, file, faults)
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error
      faults.push(...error.faults)
      return []
    }
  })
}
