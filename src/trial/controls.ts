import { setTimeout as sleep } from 'node:timers/promises'
import type { Trial } from '../contracts/plan.ts'
import { declaredResources } from '../environments/limits/capacity.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import type { Attempt } from './attempt.ts'
import { type Control, isFree, runControl } from './control.ts'

/** The wait before each further try at a control that failed. The last is only for one that uses a service. */
const RETRY_MS = [100, 1000]
/** A health check that a service failed is believed for this long. Any other is believed for the whole run. */
const OUTAGE_MS = 10_000

interface Started {
  at: number
  control: Promise<Control>
}

/** Tries scorers on work whose worth is known. Trials of one task share the results. */
export class Controls {
  readonly #signal: AbortSignal
  readonly #healthChecks = new Map<string, Started>()
  readonly #latest = new Map<string, Started>()

  /** The signal ends its controls, which outlive any one trial. */
  constructor(signal: AbortSignal) {
    this.#signal = signal
  }

  /** The health check: before any agent is paid for, a control must have been sound in this run. */
  async requireHealthy(attempt: Attempt): Promise<void> {
    const { trial } = attempt
    const { harness, check, scorers } = trial.cell
    if (harness.free || !check || !scorers.some(({ needsHealthCheck }) => needsHealthCheck)) return
    if (attempt.job.replay && !isFree(attempt)) return
    let control = await this.#since(this.#healthChecks, attempt, -Infinity)
    if (control.fault && control.usedServices)
      control = await this.#since(this.#healthChecks, attempt, performance.now() - OUTAGE_MS)
    if (control.fault) throw unhealthy(trial, control.fault)
  }

  /** What is wrong with the scorers, by a control that began no earlier than `time`. Null if they are sound. */
  async faultSince(attempt: Attempt, time: number): Promise<string | null> {
    const { fault, exitStatus, usedServices } = await this.#since(this.#latest, attempt, time)
    const healthy = await this.#healthChecks.get(keyOf(attempt.trial))?.control
    // On an untouched workspace, this may be the only sign of a service's fault.
    const exitsOtherwise = usedServices && exitStatus && healthy && !healthy.exitStatus
    return (
      fault ?? (exitsOtherwise ? `its control now exits with ${exitStatus}, and did not in the health check` : null)
    )
  }

  async #since(known: Map<string, Started>, attempt: Attempt, time: number): Promise<Control> {
    const key = keyOf(attempt.trial)
    const last = known.get(key)
    const started = last && last.at >= time ? last : { at: performance.now(), control: this.#runWithRetries(attempt) }
    known.set(key, started)
    return started.control.catch((error: unknown) => {
      // A control that could not run says nothing of the scorers, so it is not remembered.
      if (known.get(key) === started) known.delete(key)
      throw error
    })
  }

  async #runWithRetries(attempt: Attempt): Promise<Control> {
    let control = await this.#run(attempt)
    for (const [retry, wait] of RETRY_MS.entries()) {
      if (!control.fault || (retry > 0 && !control.usedServices)) break
      await sleep(wait, undefined, { signal: this.#signal })
      control = await this.#run(attempt)
    }
    return control
  }

  /** With `check: false`, the solution is a last resort: an agent must not void its 0 by leaving the workspace as it was. */
  async #run(attempt: Attempt): Promise<Control> {
    const { task, check } = attempt.trial.cell
    if (!task.solution) return runControl(attempt, false, this.#signal)
    if (check) return runControl(attempt, true, this.#signal)
    const untouched = await runControl(attempt, false, this.#signal)
    return untouched.fault ? runControl(attempt, true, this.#signal) : untouched
  }
}

export function unhealthy({ cell }: Trial, fault: string): InvalidTrial {
  return new InvalidTrial('verifier_unhealthy', `${cell.task.id} is not healthy: ${fault}`)
}

function keyOf({ cell, suite }: Trial): string {
  const { task, verifierDigest, check, limits } = cell
  const resources = JSON.stringify(declaredResources(limits))
  return [task.digest, verifierDigest, check, task.solution?.digest, suite.isolation.mode, resources].join()
}
