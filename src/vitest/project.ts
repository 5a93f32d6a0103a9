import { relative } from 'node:path'
import { escapePath } from 'tinyglobby'
import type { Plugin, TestProjectInlineConfiguration } from 'vitest/config'
import type { TestProject } from 'vitest/node'
import { trackRun } from '../../reporters/current-run.ts'
import { SummaryReporter } from '../../reporters/summary-reporter.ts'
import { HAND_WRITTEN_GLOB } from '../config/hand-written.ts'
import { loadProject, type Project } from '../config/project.ts'
import { isMaterial, NEVER_SUITES, suiteGlobs } from '../config/suite-files.ts'
import { ownPath } from '../input/own-package.ts'
import { warmUp } from '../run/warm-up.ts'
import { followChanges } from './changes.ts'
import { Host } from './host.ts'
import { bailOnce, collectByRunning, keepTestFiles, usePool } from './internals.ts'
import { aecPool } from './pool.ts'
import { shardByTrial } from './sharding.ts'
import { stopInOrder } from './signals.ts'

/** Trials need no worker of their own, so this bounds memory and not the number of trials at once. */
const MAX_WORKERS = 16
/** Projects that differ in `maxWorkers` need groups of their own. */
const GROUP_ORDER = 1000

/** The Vitest project that runs suites and hand-written `*.aec.ts` tests. */
export async function aecProject(root: string): Promise<TestProjectInlineConfiguration> {
  const project = await loadProject(root)
  const suites = suiteGlobs(project).map((glob) =>
    project.root === root ? glob : `${escapePath(relative(root, project.root))}/${glob}`,
  )
  return {
    // Vitest 5 extends the root config unless told not to; the types of Vitest 4 know no `false`.
    extends: false as never,
    root,
    plugins: [projectPlugin(project)],
    test: {
      name: 'aec',
      include: [...suites, HAND_WRITTEN_GLOB, ...(project.file ? [escapePath(relative(root, project.file))] : [])],
      exclude: [...NEVER_SUITES, '**/.git/**'],
      runner: ownPath('dist/src/vitest/runner.js'),
      // The trials' own limits apply, and waiting for a slot is no fault.
      testTimeout: 0,
      hookTimeout: 0,
      // Also where this package is a link to a folder outside node_modules.
      server: { deps: { external: [new RegExp(ownPath('dist/').replace(/[^\w/]/g, '\\$&'))] } },
    },
  }
}

function projectPlugin(found: Project): Plugin {
  return {
    name: 'vitest-aec:project',
    // Vitest looks through test files for imports, and a suite has none.
    load: (id) => (/\.ya?ml$|\/aec\.config\.json$/.test(id) ? 'export {}' : undefined),
    configureVitest({ vitest, project }) {
      warmUp()
      const host = new Host(vitest, project)
      // Set here, after the command line has been merged, so that flags meant for unit tests do not undo it.
      usePool(project, aecPool(host))
      Object.assign(project.config, {
        isolate: true,
        maxWorkers: MAX_WORKERS,
        maxConcurrency: Number.MAX_SAFE_INTEGER,
      })
      // Vitest keeps --exclude from its projects, and here that would spend money.
      project.config.exclude.push(...(vitest.config.cliExclude ?? []))
      project.config.sequence = { ...project.config.sequence, groupOrder: GROUP_ORDER }
      trackRun(vitest, () => host.finish())
      vitest.config.reporters.push(host, new SummaryReporter())
      keepOnlySuites(project, found)
      followChanges(vitest, project, host, found.root)
      shardByTrial(vitest, project)
      stopInOrder(vitest, host)
      bailOnce(vitest)
      collectByRunning(vitest)
    },
  }
}

/** Globs cannot tell a suite from a YAML file in a task package, or know whether the config has suites. */
function keepOnlySuites(project: TestProject, { root, file: configFile, config, faults }: Project): void {
  keepTestFiles(project, (file) =>
    file === configFile ? Boolean(config.suites?.length || faults.length) : !isMaterial(file, root),
  )
}
