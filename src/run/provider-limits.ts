import pLimit, { type LimitFunction } from 'p-limit'
import type { Trial } from '../contracts/plan.ts'
import type { ProjectConfig } from '../contracts/suite-schema.ts'

/** Holds the trials of a run to `providers.NAME.concurrency`, by their agents' models. */
export class ProviderLimits {
  readonly #limits = new Map<string, LimitFunction>()

  constructor(providers: ProjectConfig['providers'] = {}) {
    for (const [name, { concurrency }] of Object.entries(providers)) this.#limits.set(name, pLimit(concurrency))
  }

  run<Result>(trial: Trial, work: () => Promise<Result>): Promise<Result> {
    return this.#limitOf(trial)?.(work) ?? work()
  }

  /** The trials of each provider that has a limit, and all the others. Each list keeps its order. */
  split(trials: Trial[]): Trial[][] {
    const limits = [...this.#limits.values(), undefined]
    return limits.map((limit) => trials.filter((trial) => this.#limitOf(trial) === limit))
  }

  #limitOf({ cell: { agent, harness } }: Trial): LimitFunction | undefined {
    return harness.free ? undefined : this.#limits.get(agent.model?.split('/', 1)[0] ?? '')
  }
}
