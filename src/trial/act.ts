import { join } from 'node:path'
import type { SimulatedUser } from '../contracts/chat.ts'
import type { Evidence } from '../contracts/context.ts'
import type { Environment } from '../contracts/environment.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { Work } from '../contracts/scorer.ts'
import type { Ending, TaskContext } from '../contracts/task.ts'
import { NO_USAGE } from '../evidence/spend.ts'
import { TRAJECTORY } from '../evidence/trial-evidence.ts'
import { shareThread } from '../files/share-thread.ts'
import { openModelRoute } from '../gateway/index.ts'
import { CAUSES } from '../validity/causes.ts'
import { awaitSession, failAs, InvalidTrial } from '../validity/invalid-trial.ts'
import type { Attempt } from './attempt.ts'
import { runSession } from './session.ts'
import { ModelUser } from './simulated-user.ts'

/** Lets the agent do the task, and freezes what it left. That goes into `evidence`, if there is any. */
export async function act(attempt: Attempt, environment: Environment, evidence: Evidence | null): Promise<Work> {
  const { meter, ends } = attempt
  const earlierSessions = ends.length
  const { user: settings, harness, task } = attempt.trial.cell
  const user = settings && harness.converses ? new ModelUser(attempt, settings, task.instruction ?? '') : undefined
  const { ending, fault } = await runSessions(attempt, environment, user)
  const last = ends.slice(earlierSessions).at(-1)
  const finalText = last?.finalText ?? null
  attempt.termination = ending.termination ?? user?.termination ?? null
  attempt.quota.requireRoom()
  const files = await environment.freeze(finalText, evidence)
  if (meter.truncation === 'budget') throw new InvalidTrial('budget', "the suite's budget ran out during the trial")
  attempt.requireSoundHost()
  if (fault) throw fault
  if (user?.fault) throw user.fault
  // An error that comes after a world has reached its own end has ended nothing.
  if (last?.providerError && ending.termination === null)
    throw new InvalidTrial('provider_error', last.providerError.message)
  attempt.frozen = files ?? { digest: ending.digest, deleted: [], rebuildable: false, answer_file: null }
  return workOf(attempt, attempt.folder, finalText, ending.state)
}

/** The work of an earlier attempt, from its evidence. Null if that cannot be rebuilt. */
export async function rebuild(attempt: Attempt, environment: Environment, previous: TrialRecord): Promise<Work | null> {
  const { folder } = attempt.job
  const thawed = await environment.thaw(previous, folder)
  return thawed && workOf(attempt, folder, thawed.finalText, null)
}

export function taskContext({ context, trial }: Attempt, environment: Environment): TaskContext {
  return { ...context, environment, secrets: trial.cell.agent.secrets }
}

export function cancelled({ inbox }: Attempt): InvalidTrial {
  return new InvalidTrial('cancelled', inbox.cancelled ? 'a person cancelled the trial' : 'the run was cancelled')
}

/** A fault that ends a session is given back and not thrown, so that the work until then is still kept. */
async function runSessions(
  attempt: Attempt,
  environment: Environment,
  user: SimulatedUser | undefined,
): Promise<{ ending: Ending; fault: InvalidTrial | null }> {
  const { meter, ends, trial, turn } = attempt
  const context = taskContext(attempt, environment)
  const episode = await turn.task.open(context).catch(failAs('staging_failed'))
  const route = await openModelRoute(trial, attempt.context, turn.time)
  try {
    let fault: InvalidTrial | null = null
    let scene = await episode.next(null).catch(failAs('staging_failed'))
    while (scene && meter.admit('sessions')) {
      const told = await awaitSession(runSession(attempt, context, scene, route, user)).catch(failAs('harness_failed'))
      const onWire = route ? await awaitSession(route.endSession(told.end)) : told
      const { end } = onWire
      fault = onWire.fault ?? told.fault
      // A harness may take the kill for a failure to start, which would give a hog a second try.
      if (fault && attempt.quota.hasCrossed && CAUSES[fault.code].owner === 'harness') fault = null
      ends.push(end)
      await shareThread()
      scene = end.providerError || fault || attempt.signal.aborted ? null : await episode.next(end)
    }
    if (meter.truncation === 'cancelled') throw cancelled(attempt)
    meter.finish()
    return { ending: await episode.finish(), fault }
  } finally {
    await Promise.all([route?.close(), episode.close?.()])
  }
}

function workOf({ job, trial, meter }: Attempt, folder: string, finalText: string | null, state: unknown): Work {
  const { cell } = trial
  const { name, harness, model, version } = job.previous?.agent ?? { ...cell.agent, ...cell.agent.installation }
  // A solution is no agent. Its trajectory would hold only the instruction, whose words a verifier might take for deeds.
  const file = cell.harness.free ? null : join(folder, TRAJECTORY)
  const usage = job.previous?.usage ?? (cell.harness.free ? NO_USAGE : meter.usage)
  const agent = { name, harness, model, version }
  return { finalText, usage, state, trajectory: { file, sessionId: `${job.runId}/${trial.id}`, agent } }
}
