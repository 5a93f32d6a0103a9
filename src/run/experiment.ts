import type { Suite, Trial } from '../contracts/plan.ts'
import type { Report } from '../results/judge-run.ts'
import { dealTrials } from './order.ts'
import { Run, type RunOptions } from './run.ts'
import type { OnTrial } from './scheduler.ts'

export interface Hooks {
  /** Cancels the run. Its files are still written. */
  signal?: AbortSignal
  onStart?(run: Run): void
  onTrial?: OnTrial
  /** Gives the trials of a suite that are run. Default: all. */
  choose?(trials: Trial[]): Trial[]
}

/** Runs planned suites from start to end. */
export async function runSuites(
  suites: Suite[],
  options: RunOptions,
  { signal, onStart, onTrial, choose = (trials) => trials }: Hooks,
): Promise<Report> {
  const dealt = dealTrials(suites, options.shard)
  const run = await Run.open(options)
  const cancel = (): void => run.scheduler.cancel()
  if (signal?.aborted) cancel()
  signal?.addEventListener('abort', cancel)
  onStart?.(run)
  try {
    await Promise.all(dealt.map(([suite, trials]) => run.submit(suite, choose(trials), onTrial)))
  } catch (error) {
    cancel()
    await run.close()
    throw error
  } finally {
    signal?.removeEventListener('abort', cancel)
  }
  return run.close()
}
