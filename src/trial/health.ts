import { join } from 'node:path'
import type { Cell, Trial } from '../contracts/plan.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { Score } from '../contracts/task.ts'
import { removeSoon, scratchRoot } from '../environments/index.ts'
import { NO_BOUNDS } from '../environments/installation/index.ts'
import { diagnose, missedByVerifier } from '../evidence/diagnosis.ts'
import { NOTHING_INSTALLED, noop, oracle } from '../harnesses/free.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import type { Attempt } from './attempt.ts'
import { type Health, runAttempt } from './pipeline.ts'

/** A verifier can lose a service during a run, so a fault is not put down to the agent on an older check than this. */
const FRESH_MS = 60_000
const TRUSTING: Health = { beforeAgent: async () => {}, afterVerifier: async () => {} }
const NO_BUDGET = { exhausted: false, spend: () => {} }
const LACKS_TOOL = 'the verifier lacks a tool. If it can do without, give the task a solution or "check: false".'
let serial = 0

/** Checks each package's verifier once for a run, by digest: with its solution, or else on the untouched workspace. */
export class HealthChecks implements Health {
  readonly #checks = new Map<string, { at: number; fault: Promise<string | null> }>()
  readonly #signal: AbortSignal

  constructor(signal: AbortSignal) {
    this.#signal = signal
  }

  async beforeAgent({ trial }: Attempt): Promise<void> {
    const { task, harness, check } = trial.cell
    if (task.kind === 'artefact' && check && !harness.free) await this.#require(trial, Infinity)
  }

  async afterVerifier({ trial }: Attempt, { reward, verifierFault }: Score): Promise<void> {
    const { task, agent, check } = trial.cell
    const solutionFailed = task.kind === 'artefact' && check && agent.harness === 'oracle' && reward === 0
    if (verifierFault || solutionFailed) await this.#require(trial, FRESH_MS)
  }

  async #require(trial: Trial, maxAgeMs: number): Promise<void> {
    const { task, verifierDigest, check } = trial.cell
    const key = [task.digest, verifierDigest, check && task.solutionDigest, trial.suite.isolation.mode].join()
    let known = this.#checks.get(key)
    if (!known || performance.now() - known.at > maxAgeMs) {
      const started = {
        at: Infinity,
        fault: findFault(trial, this.#signal).finally(() => (started.at = performance.now())),
      }
      this.#checks.set(key, started)
      known = started
    }
    const fault = await known.fault.catch((error: unknown) => {
      this.#checks.delete(key)
      throw error
    })
    if (fault) throw new InvalidTrial('verifier_unhealthy', `${task.id} is not healthy: ${fault}`)
  }
}

async function findFault(trial: Trial, signal: AbortSignal): Promise<string | null> {
  const { task, check } = trial.cell
  const solved = check && task.reference !== undefined
  const folder = join(scratchRoot(), `health${serial++}`)
  try {
    const job = {
      runId: '',
      trial: { ...trial, cell: referenceCell(trial, solved) },
      attempt: 1,
      folder,
      previous: null,
    }
    const record = (await runAttempt(job, { signal, budget: NO_BUDGET }, TRUSTING)) as TrialRecord
    const { invalid_reason, output_fault, reward } = record.evaluation
    // These say nothing of the verifier, so they are not remembered.
    if (invalid_reason && invalid_reason.code !== 'reward_out_of_range')
      throw new InvalidTrial(invalid_reason.code, invalid_reason.message)
    const subject = solved ? 'with its own solution' : 'on the untouched workspace'
    const lacksTool = check && !solved && reward === 0 && missedByVerifier(folder).some((name) => !task.asksFor?.(name))
    const fault = invalid_reason?.message ?? output_fault ?? (lacksTool ? LACKS_TOOL : null)
    if (!fault && !(solved && reward === 0)) return null
    return `${fault ? `${subject}, ${fault}` : 'its own solution scores 0'}${diagnose(folder, task.unbuilt)}`
  } finally {
    removeSoon(folder)
  }
}

/** A solution has the grants of the verifier, which is by the same author. */
function referenceCell({ cell, suite }: Trial, solved: boolean): Cell {
  const harness = solved ? 'oracle' : 'noop'
  return {
    ...cell,
    harness: solved ? oracle : noop,
    agent: {
      ...cell.agent,
      ...suite.verifier,
      harness,
      model: null,
      env: {},
      pins: [],
      bounds: NO_BOUNDS,
      installation: NOTHING_INSTALLED,
    },
    treatment: { ...cell.treatment, skills: [], instruction: null },
    limits: cell.task.limits,
  }
}
