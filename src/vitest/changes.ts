import { basename, join } from 'node:path'
import type { TestProject, Vitest } from 'vitest/node'
import { isHandWritten } from '../config/hand-written.ts'
import { CONFIG_NAMES, loadProject } from '../config/project.ts'
import { isWithin } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { planSuites } from '../plan/index.ts'
import { runSettings } from '../run/settings.ts'
import type { Host } from './host.ts'
import { chooseRelatedFiles } from './internals.ts'

const LITTER = /\/(\.aec|\.git|node_modules|__pycache__)(\/|$)/

/** Makes watch mode, `--changed` and `related` follow a suite's tasks, agents and skills as they follow a test's imports. */
export function followChanges(vitest: Vitest, project: TestProject, host: Host, root: string): void {
  chooseRelatedFiles(vitest, async (all, chosen) => {
    const kept = new Set(chosen)
    const { related } = vitest.config
    for (const specification of related ? all : []) {
      const { moduleId } = specification
      if (specification.project !== project || kept.has(specification)) continue
      const dependencies = await dependenciesOf(moduleId, project.config.root)
      host.dependOn(moduleId, dependencies ?? [])
      if (related?.some((file) => !dependencies || touches(file, dependencies))) kept.add(specification)
    }
    return all.filter((specification) => kept.has(specification))
  })

  if (!vitest.config.watch) return
  vitest.vite.watcher.add(join(root, '.env'))
  vitest.vite.watcher.on('all', (event, changed) => {
    if (host.runs.some((run) => isWithin(changed, run))) return
    const isNew = event === 'add' && touches(changed, [project.config.root])
    const isEnv = changed === join(root, '.env')
    for (const [file, dependencies] of host.dependencies) {
      // No suite can depend on a file before it exists: a first config, or whatever a faulty suite lacks.
      const awaited = isNew && (host.faulty.has(file) || CONFIG_NAMES.includes(basename(changed)))
      if (changed !== file && (isEnv || awaited || touches(changed, [...dependencies])))
        vitest.watcher.onFileChange(file)
    }
  })
}

/** Null where any change may matter: a hand-written test names its trials only as it runs, and faults may have any cause. */
async function dependenciesOf(file: string, root: string): Promise<string[] | null> {
  if (isHandWritten(file)) return null
  try {
    const project = await loadProject(root)
    const suites = await planSuites(project, [{ file }], runSettings(project, {}))
    return suites.flatMap((suite) => suite.dependencies)
  } catch (error) {
    if (error instanceof ConfigError) return null
    throw error
  }
}

function touches(changed: string, dependencies: string[]): boolean {
  return dependencies.some((path) => isWithin(changed, path) && !LITTER.test(changed.slice(path.length)))
}
