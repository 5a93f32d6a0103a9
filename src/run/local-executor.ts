import type { Executor } from '../contracts/executor.ts'
import { HealthChecks } from '../trial/health.ts'
import { runAttempt } from '../trial/pipeline.ts'

/** Runs attempts in this process. The signal ends its health checks, which outlive any one trial. */
export function localExecutor(signal: AbortSignal): Executor {
  const health = new HealthChecks(signal)
  return { run: (job, link) => runAttempt(job, link, health) }
}
