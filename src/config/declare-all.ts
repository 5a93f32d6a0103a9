import type { Fault } from '../contracts/faults.ts'
import { type Declaration, declareFile } from './declaration.ts'
import type { Project } from './project.ts'
import { findSuiteFiles } from './suite-files.ts'

/** The suites of some files and then of the rest of the project, unplanned. */
export function declareAll(project: Project, first: string[], faults: Fault[]): Declaration[] {
  // A hand-written test is a suite's file too, but declares nothing.
  const files = [...first.filter((file) => /\.(ya?ml|json)$/.test(file)), ...findSuiteFiles(project)]
  return [...new Set(files)].flatMap((file) => declareFile(project, file, faults))
}
