import { existsSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import type { Project } from '../config/project.ts'
import { findSuiteFiles } from '../config/suite-files.ts'
import type { Suite } from '../contracts/plan.ts'
import { holdsRun } from '../evidence/recognise-run.ts'
import { isWithin, trace } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'

/**
 * Keeps a run apart from the project's sources. All in a run's folder is hidden from agents, left out of digests and never
 * taken for a suite, and a run inside a task would change that task. A baseline may well lie among CI's other files.
 */
export function refuseAmongSources(out: string, project: Project, suites: Suite[], baselines: (string | null)[]): void {
  const folder = trace(resolve(out)).real
  if (holdsRun(folder)) return
  const sources = [...findSuiteFiles(project), ...suites.flatMap(({ dependencies }) => dependencies)]
  const tasks = new Set(suites.flatMap(({ cells }) => cells.flatMap(({ task }) => task.files)))
  const clash =
    [...tasks].find((path) => isWithin(folder, trace(path).real)) ??
    sources.find((path) => !baselines.includes(path) && existsSync(path) && isWithin(trace(path).real, folder))
  if (!clash) return
  throw new ConfigError({
    file: resolve(out),
    message: `would mix the run with the project's source ${relative(project.root, clash) || '.'}. Choose a folder of its own.`,
  })
}
