import { metricMean } from '../analysis/estimates.ts'
import type { ArmSummary } from '../contracts/summary.ts'

/** One arm's metrics, as a number for each task. A task's trials have to be added one after another. */
export class MetricTally {
  readonly #metrics = new Map<string, { task: string | null; trials: number; means: number[] }>()

  add(task: string, metrics: Record<string, number> | null): void {
    for (const [name, value] of Object.entries(metrics ?? {})) {
      if (!Number.isFinite(value)) continue
      const metric = this.#metrics.get(name) ?? { task: null, trials: 0, means: [] }
      this.#metrics.set(name, metric)
      const earlier = metric.task === task ? (metric.means.pop() as number) : value
      metric.trials = metric.task === task ? metric.trials + 1 : 1
      metric.task = task
      metric.means.push(earlier + (value / metric.trials - earlier / metric.trials))
    }
  }

  summary(): ArmSummary['metrics'] {
    return Object.fromEntries([...this.#metrics].map(([name, { means }]) => [name, metricMean(means)]))
  }
}
