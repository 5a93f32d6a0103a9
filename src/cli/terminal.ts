import type { Project } from '../config/project.ts'
import { planSuites, type SuiteRequest } from '../plan/index.ts'
import type { Report } from '../results/judge-run.ts'
import { type Hooks, runSuites } from '../run/experiment.ts'
import { showProgress } from '../run/progress.ts'
import type { RunOptions } from '../run/run.ts'
import { runSettings } from '../run/settings.ts'
import { stopSignal } from './stop-signal.ts'

/** Plans and runs suites, showing progress on stderr. */
export async function runInTerminal(
  project: Project,
  requests: SuiteRequest[],
  flags: Partial<RunOptions>,
  hooks: Pick<Hooks, 'onTrial' | 'choose'> = {},
): Promise<Report> {
  const options = runSettings(project, { ...flags, warn: console.error })
  const suites = await planSuites(project, requests, options)
  let hideProgress = (): void => {}
  const live = process.stderr.isTTY && !process.env.CI
  try {
    return await runSuites(suites, options, {
      signal: stopSignal(),
      ...hooks,
      onStart: (run) => {
        hideProgress = showProgress(run.scheduler.progress, process.stderr, live)
        // `--detach` waits for this. If it has gone, the run goes on all the same.
        process.send?.(run.folder, () => {})
      },
    })
  } finally {
    hideProgress()
  }
}
