import type { Environment } from '../contracts/environment.ts'
import type { Job, Link } from '../contracts/executor.ts'
import type { Steps } from '../contracts/plan.ts'
import type { Evaluation, TrialRecord } from '../contracts/record.ts'
import { discardFolder } from '../environments/host/overlays.ts'
import { writeUnscored } from '../evidence/attempts.ts'
import { CAUSES } from '../validity/causes.ts'
import { blame, failAs, InvalidTrial } from '../validity/invalid-trial.ts'
import { act, cancelled, rebuild } from './act.ts'
import { Attempt } from './attempt.ts'
import { type Controls, unhealthy } from './controls.ts'
import { invalid, recordOf } from './record.ts'
import { scoreWork } from './scoring.ts'
import { requireServers } from './server-check.ts'
import { combineSteps, reachesMinimum, runSteps } from './steps.ts'

const UNSCORED = invalid(new InvalidTrial('interrupted', 'the run ended before the work was scored'))

/**
 * One attempt, for every kind of task and harness: check, stage, act, freeze, score and record.
 * Null if the job was to score earlier work that cannot be rebuilt.
 */
export async function runAttempt(job: Job, link: Link, controls: Controls): Promise<TrialRecord | null> {
  const attempt = new Attempt(job, link)
  try {
    const evaluation = await evaluate(attempt, link, controls).catch((error: unknown) =>
      invalid(link.signal.aborted ? cancelled(attempt) : blame('host_error', error)),
    )
    // Whatever the agent made of a call that was refused, it did not have its model.
    const { stopReason } = attempt
    if (stopReason) attempt.frozen = null
    return evaluation && (await conclude(attempt, stopReason ? invalid(stopReason) : evaluation))
  } finally {
    await attempt.close()
  }
}

async function evaluate(attempt: Attempt, link: Link, controls: Controls): Promise<Evaluation | null> {
  const { job, trial } = attempt
  const { task, refusal, steps } = trial.cell
  if (refusal) throw new InvalidTrial('task_refused', `${task.id} is not run: ${refusal}.`)
  await controls.requireHealthy(attempt)
  await requireServers(attempt)
  const environment = await attempt.openEnvironment().catch(failAs('staging_failed'))
  if (steps) return evaluateSteps(attempt, environment, steps, controls)
  const work = job.previous
    ? await rebuild(attempt, environment, job.previous)
    : await act(attempt, environment, attempt.evidence)
  if (!work) return null
  await attempt.closeEvidence(attempt.evidence)
  if (attempt.writeFailure) throw lostEvidence(attempt.writeFailure)
  // From here on, a kill does not cost the agent's work.
  const isSound = attempt.frozen?.rebuildable && !attempt.quota.shortageUnder('agent')
  const takesTime = !trial.cell.environment.isTextOnly || trial.cell.scorers.some((one) => one.needsHealthCheck)
  if (!job.previous && isSound && takesTime) {
    writeUnscored(attempt.folder, recordOf(attempt, UNSCORED))
    await link.keepWork?.()
  }
  return scoreWork(attempt, environment, work, controls)
}

async function evaluateSteps(
  attempt: Attempt,
  environment: Environment,
  steps: Steps,
  controls: Controls,
): Promise<Evaluation> {
  const { trial, meter } = attempt
  await runSteps(attempt, environment, steps, {
    keepsWork: true,
    async score(work, step) {
      const { reward, metrics, output_fault, details } = await scoreWork(attempt, environment, work, controls)
      const result = { reward: reward ?? 0, metrics: metrics ?? {}, output_fault, details }
      attempt.steps.push({ name: step.name, ...result, host_truncation: meter.truncation })
      return reachesMinimum(step, metrics)
    },
    // If a control gets past it, the agent's work is what broke it. Leaving the rest out of the mean would reward that.
    async unready(output_fault, step) {
      const fault = await controls.faultSince(attempt, performance.now())
      if (fault) throw unhealthy(trial, fault)
      for (const { name } of steps.list.slice(steps.list.indexOf(step))) {
        const cause = name === step.name ? output_fault : 'an earlier step could not be made ready'
        attempt.steps.push({ name, reward: 0, metrics: {}, output_fault: cause, details: null, host_truncation: null })
      }
    },
  })
  return combineSteps(attempt.steps, steps)
}

/** Settles what the host's own troubles mean for a result. */
async function conclude(attempt: Attempt, given: Evaluation): Promise<TrialRecord> {
  await attempt.closeEvidence(attempt.evidence)
  const { writeFailure, quota } = attempt
  const evaluation = writeFailure ? invalid(lostEvidence(writeFailure)) : given
  const reason = evaluation.invalid_reason
  if (writeFailure) {
    attempt.frozen = null
    attempt.kept = { artefacts: [], cuts: [{ path: '.', reason: reason?.message ?? '' }] }
  }
  // The record needs room, and so does the next trial.
  if (quota.hasCrossedDisk) await Promise.allSettled(attempt.folders.map(discardFolder))
  const owner = reason && CAUSES[reason.code].owner
  if (quota.hasCrossedDisk && (owner === 'host' || owner === 'harness')) {
    // Its own files were in the way, which earns no second try.
    const scored = { ...given, valid: true, reward: given.reward ?? 0, invalid_reason: null }
    return recordOf(attempt, { ...scored, output_fault: 'its files filled the disk' })
  }

  // Under a shortage only a full score is sure. If the agent met it, its work is not worth scoring again.
  const shortage = quota.shortageUnder('agent') ?? quota.shortageUnder('scorer')
  if (!shortage || evaluation.reward === 1 || owner === 'run') return recordOf(attempt, evaluation)
  if (quota.shortageUnder('agent')) attempt.frozen = null
  return recordOf(attempt, invalid(shortage))
}

function lostEvidence(failure: string): InvalidTrial {
  return new InvalidTrial('host_error', `the evidence could not be written: ${failure}`)
}
