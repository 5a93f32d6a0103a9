import type { Executor } from '../contracts/executor.ts'
import { Controls } from '../trial/controls.ts'
import { runAttempt } from '../trial/pipeline.ts'

/** Runs attempts in this process. The signal ends its controls, which outlive any one trial. */
export function localExecutor(signal: AbortSignal): Executor {
  const controls = new Controls(signal)
  return { run: (job, link) => runAttempt(job, link, controls) }
}
