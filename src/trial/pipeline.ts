import type { Job, Link } from '../contracts/executor.ts'
import type { Evaluation, InvalidCode, TrialRecord } from '../contracts/record.ts'
import type { Frozen, Score } from '../contracts/task.ts'
import { removeTreeAsync } from '../files/remove-tree.ts'
import { shareThread } from '../files/share-thread.ts'
import { openModelRoute } from '../gateway/index.ts'
import { messageOf } from '../input/errors.ts'
import { crowdsDisk } from '../tasks/disk-room.ts'
import { CAUSES } from '../validity/causes.ts'
import { awaitSession, InvalidTrial } from '../validity/invalid-trial.ts'
import { Attempt } from './attempt.ts'
import { invalid, recordOf } from './record.ts'
import { runSession } from './session.ts'

const DISK_FULL = /ENOSPC|EDQUOT|No space left/

/** Says whether a trial's verifier can be trusted, by throwing `InvalidTrial` if not. */
export interface Health {
  beforeAgent(attempt: Attempt): Promise<void>
  afterVerifier(attempt: Attempt, score: Score): Promise<void>
}

/**
 * One attempt, for every kind of task and harness: stage → act → freeze → verify → evaluate → record.
 * Null if the job was to verify an earlier output that cannot be rebuilt.
 */
export async function runAttempt(job: Job, link: Link, health: Health): Promise<TrialRecord | null> {
  const attempt = new Attempt(job, link)
  const { task } = job.trial.cell
  try {
    let evaluation: Evaluation
    try {
      if (job.previous) attempt.frozen = (await task.thaw?.(job.previous, job.folder, attempt)) ?? null
      if (job.previous && !attempt.frozen) return null
      await health.beforeAgent(attempt)
      attempt.frozen ??= await act(attempt)
      const score = await verify(attempt, attempt.frozen)
      await health.afterVerifier(attempt, score)
      evaluation = evaluate(score)
    } catch (error) {
      evaluation = invalid(link.signal.aborted ? cancelled(attempt) : blame('host_error', error))
    }
    return await conclude(attempt, evaluation)
  } finally {
    attempt.close()
  }
}

/** Stages the task, runs its sessions, and freezes what they left. */
async function act(attempt: Attempt): Promise<Frozen> {
  const { meter, ends, trial } = attempt
  const episode = await trial.cell.task.open(attempt).catch(failAs('staging_failed'))
  const route = await openModelRoute(trial, attempt)
  try {
    let fault: InvalidTrial | null = null
    let scene = await episode.next(null).catch(failAs('staging_failed'))
    while (scene && meter.admit('sessions')) {
      const told = await awaitSession(runSession(attempt, scene, route)).catch(failAs('harness_failed'))
      const wire = route ? await awaitSession(route.endSession(told.end)) : told
      const { end } = wire
      fault = wire.fault ?? told.fault
      ends.push(end)
      await shareThread()
      scene = end.providerError || fault || attempt.signal.aborted ? null : await episode.next(end)
    }
    if (meter.truncation === 'cancelled') throw cancelled(attempt)
    meter.close()
    const last = ends.at(-1)
    const frozen = await episode.freeze(last?.finalText ?? null)
    attempt.termination = frozen.termination
    if (meter.truncation === 'budget') throw new InvalidTrial('budget', "the suite's budget ran out during the trial")
    if (fault) throw fault
    // An error that comes after a world has reached its own end has ended nothing.
    if (last?.providerError && frozen.termination === null)
      throw new InvalidTrial('provider_error', last.providerError.message)
    return frozen
  } finally {
    await Promise.all([route?.close(), episode.close?.()])
  }
}

async function verify(attempt: Attempt, frozen: Frozen): Promise<Score> {
  const started = performance.now()
  try {
    return await attempt.trial.cell.task.verify(frozen, attempt)
  } finally {
    attempt.verifierSeconds = Math.round(performance.now() - started) / 1000
  }
}

/** Closes the evidence. A failed write voids the trial, unless its own files filled the disk: that earns no second try. */
async function conclude(attempt: Attempt, given: Evaluation): Promise<TrialRecord> {
  const { evidence, scratch } = attempt
  const kept = evidence.close()
  const reason = given.invalid_reason
  const fault = reason ? ['host', 'harness'].includes(CAUSES[reason.code].owner) && reason.message : evidence.failure
  const ownDoing = fault && DISK_FULL.test(fault) && (await crowdsDisk(scratch))
  // The record itself needs room, and so do the other trials.
  if (DISK_FULL.test(`${fault} ${evidence.failure}`)) await removeTreeAsync(scratch)
  const lost = evidence.failure && `the evidence could not be written: ${evidence.failure}`
  const score = { reward: given.reward ?? 0, details: given.details, outputFault: 'its files filled the disk' }
  const evaluation = ownDoing ? evaluate(score) : lost ? invalid(new InvalidTrial('host_error', lost)) : given
  return recordOf(attempt, evaluation, lost ? { artefacts: [], cuts: [{ path: '.', reason: lost }] } : kept)
}

function evaluate({ reward, details, outputFault, verifierFault }: Score): Evaluation {
  if (!(reward >= 0 && reward <= 1))
    throw new InvalidTrial('reward_out_of_range', `the reward is ${reward}; it must lie in [0, 1]`)
  const fault = verifierFault ? `the verifier ${verifierFault}` : outputFault
  return { valid: true, reward, invalid_reason: null, output_fault: fault ?? null, details }
}

function cancelled({ inbox }: Attempt): InvalidTrial {
  return new InvalidTrial('cancelled', inbox.cancelled ? 'a person cancelled the trial' : 'the run was cancelled')
}

function blame(code: InvalidCode, error: unknown): InvalidTrial {
  return error instanceof InvalidTrial ? error : new InvalidTrial(code, messageOf(error))
}

function failAs(code: InvalidCode): (error: unknown) => never {
  return (error) => {
    throw blame(code, error)
  }
}
