import { join } from 'node:path'
import type { Suite } from '../contracts/plan.ts'
import type { GateSummary } from '../contracts/summary.ts'
import { removeTree } from '../files/remove-tree.ts'
import { trialsOf } from '../plan/index.ts'
import { newRunId } from './place.ts'
import { showProgress } from './progress.ts'
import { Run, type RunOptions } from './run.ts'

/** Makes each suite's free pass in a run that is then removed. Null for a suite that replays nothing. */
export async function tryFreePasses(
  suites: Suite[],
  options: RunOptions,
  signal: AbortSignal,
): Promise<(GateSummary | null)[]> {
  const out = join(options.root, '.aec', 'checks', newRunId())
  const run = await Run.open({ ...options, out, resume: false, latest: false })
  signal.addEventListener('abort', () => run.scheduler.cancel())
  const hideProgress = showProgress(run.scheduler.progress, process.stderr, false)
  try {
    return await Promise.all(suites.map((suite) => run.tryFreePass(suite, trialsOf(suite))))
  } finally {
    hideProgress()
    await run.close()
    removeTree(out)
  }
}
