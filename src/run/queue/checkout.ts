import { setMaxListeners } from 'node:events'
import { resolve } from 'node:path'
import { loadProject } from '../../config/project.ts'
import type { Executor } from '../../contracts/executor.ts'
import type { Trial } from '../../contracts/plan.ts'
import { isWithin } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { planSuites, trialsOf } from '../../plan/index.ts'
import { localExecutor } from '../local-executor.ts'
import { pricingDigestOf, type Ticket } from './ticket.ts'

const MAX_PLANS = 16

interface Plan {
  trials: Map<string, Trial>
  executor: Executor
}

export interface Found {
  trial: Trial
  executor: Executor
  /** A control whose judge was held back for a lost lease would condemn a sound task. */
  forgetControls(): void
}

/** A worker's own copy of the project. It is planned afresh for each scheduler, so a pull between runs is seen. */
export class Checkout {
  readonly #cwd: string
  readonly #signal: AbortSignal
  readonly #plans = new Map<string, Promise<Plan>>()

  constructor(cwd: string, signal: AbortSignal) {
    this.#cwd = cwd
    this.#signal = signal
    setMaxListeners(0, signal)
  }

  /** The ticket's trial. Throws if this checkout does not hold exactly that trial. */
  async find(ticket: Ticket): Promise<Found> {
    const key = `${ticket.scheduler} ${ticket.suite}`
    const plan = this.#plans.get(key) ?? this.#plan(ticket)
    this.#plans.delete(key)
    this.#plans.set(key, plan)
    for (const stale of [...this.#plans.keys()].slice(0, -MAX_PLANS)) this.#plans.delete(stale)
    const planned = await plan
    const trial = planned.trials.get(ticket.trialId)
    if (!trial) throw new ConfigError(`its checkout of ${ticket.file} has no such trial`)
    if (trial.cell.digest !== ticket.digest)
      throw new ConfigError('its task, agent, treatment, limits or isolation have another digest')
    if (trial.cell.verifierDigest !== ticket.verifierDigest) throw new ConfigError('its verifier has another digest')
    if (pricingDigestOf(trial.suite) !== ticket.pricingDigest)
      throw new ConfigError('it has other prices, or only one side has a budget')
    const forgetControls = (): void => {
      planned.executor = localExecutor(this.#signal)
    }
    return { trial, executor: planned.executor, forgetControls }
  }

  async #plan({ file, suite: name }: Ticket): Promise<Plan> {
    const project = await loadProject(this.#cwd)
    if (!isWithin(resolve(project.root, file), project.root)) throw new ConfigError(`${file} lies outside its project`)
    const suites = await planSuites(project, [{ file: resolve(project.root, file), name }])
    return {
      trials: new Map(suites.flatMap(trialsOf).map((trial) => [trial.id, trial])),
      executor: localExecutor(this.#signal),
    }
  }
}
