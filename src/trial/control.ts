import type { Environment } from '../contracts/environment.ts'
import type { Cell, Steps, Trial } from '../contracts/plan.ts'
import type { Task } from '../contracts/task.ts'
import { NO_BOUNDS } from '../environments/installation/index.ts'
import { declaredResources } from '../environments/limits/capacity.ts'
import { offThread } from '../files/off-thread.ts'
import { NOTHING_INSTALLED, noop, oracle } from '../harnesses/free.ts'
import { CAUSES } from '../validity/causes.ts'
import { failAs, InvalidTrial } from '../validity/invalid-trial.ts'
import { act } from './act.ts'
import type { Attempt } from './attempt.ts'
import { faultOf, runScorers, type Scoring } from './run-scorers.ts'
import { inStep, reachesMinimum, runSteps } from './steps.ts'
import { withThrowawayAttempt } from './throwaway.ts'

/** The least time for the solution of a task that sets no limit. One that hangs must not hold up the run for ever. */
const SOLUTION_SECONDS = 3600
const OPT_OUT = 'give the task a solution, or its entry "check: false".'

const logs = offThread<typeof import('../evidence/diagnosis.ts')>('evidence/diagnosis.ts')

/** How a task's scorers fared on its solution, or on its untouched workspace. */
export interface Control extends Pick<Scoring, 'exitStatus' | 'usedServices'> {
  /** Null if they are sound. */
  fault: string | null
}

/** The attempt that asks for it pays for its judges. */
export function runControl(payer: Attempt, isSolved: boolean, signal: AbortSignal): Promise<Control> {
  const { sideSpend, job } = payer
  const trial = { ...payer.trial, cell: controlCell(payer.trial, isSolved) }
  const control = isFree(payer) ? 'free' : 'paid'
  // A trial that may pay for no call of its own pays for none of its control's.
  const replay = job.replay?.pass === 'paid' ? undefined : job.replay && { pass: job.replay.pass, tape: '' }
  return withThrowawayAttempt({ trial, control, replay }, { signal, budget: sideSpend.link.budget }, (attempt) =>
    tryScorers(attempt, isSolved).finally(() => sideSpend.add(attempt.sideSpend.usage)),
  )
}

async function tryScorers(attempt: Attempt, isSolved: boolean): Promise<Control> {
  const { trial, folder } = attempt
  try {
    const environment = await attempt.openEnvironment().catch(failAs('staging_failed'))
    const { steps } = trial.cell
    const { fault, ...signs } = await (steps
      ? trySteps(attempt, environment, steps, isSolved)
      : tryTask(attempt, environment, isSolved))
    if (attempt.stopReason) throw attempt.stopReason
    const shortage = attempt.quota.shortageUnder('agent') ?? attempt.quota.shortageUnder('scorer')
    if (fault && shortage) throw shortage
    return { ...signs, fault: fault && fault + (await logs.diagnose(folder)) }
  } catch (error) {
    if (attempt.stopReason) throw attempt.stopReason
    if (error instanceof InvalidTrial && CAUSES[error.code].owner === 'scorer')
      return { fault: `${subjectOf(isSolved)}, ${error.message}` }
    throw error
  }
}

/** The same judges passed their check when the baseline was recorded, and a trial that replays may have no key. */
export function isFree({ job, trial }: Attempt): boolean {
  return Boolean(job.replay) && !trial.cell.scorers.some(({ needsModel }) => needsModel)
}

async function tryTask(attempt: Attempt, environment: Environment, isSolved: boolean): Promise<Control> {
  const work = await act(attempt, environment, null)
  await attempt.closeEvidence(attempt.evidence)
  return judge(attempt, await runScorers(attempt, environment, work), isSolved)
}

/** It goes on past a step that falls short of its minimum, so that every verifier is tried. */
async function trySteps(attempt: Attempt, environment: Environment, steps: Steps, isSolved: boolean): Promise<Control> {
  const control: Control = { fault: null }
  let mayBeUnready = !isSolved && !attempt.trial.cell.check
  await runSteps(attempt, environment, steps, {
    keepsWork: false,
    async score(work, step) {
      const scoring = await runScorers(attempt, environment, work)
      const { fault } = await judge(attempt, scoring, isSolved)
      control.fault = fault && inStep(step, fault)
      control.exitStatus ||= scoring.exitStatus
      control.usedServices ||= scoring.usedServices
      mayBeUnready ||= !isSolved && !reachesMinimum(step, scoring.metrics)
      return !fault
    },
    async unready(failure, step) {
      const advice = isSolved ? '' : `\nIf it needs the work of the earlier steps, ${OPT_OUT}`
      if (!mayBeUnready) control.fault = inStep(step, `${subjectOf(isSolved)}, ${failure}${advice}`)
    },
  })
  await attempt.closeEvidence(attempt.evidence)
  return control
}

async function judge({ trial, folder }: Attempt, scoring: Scoring, isSolved: boolean): Promise<Control> {
  const trouble = faultOf(scoring)
  const fault = trouble
    ? `${subjectOf(isSolved)}, the verifier ${trouble}`
    : await quietFault(scoring, trial.cell, isSolved, folder)
  return { ...scoring, fault }
}

function subjectOf(isSolved: boolean): string {
  return isSolved ? 'with its own solution' : 'on the untouched workspace'
}

/** Many verifiers give a plain 0 when they lack a tool or a service. */
async function quietFault(
  { reward, forSolution, gaveZero, unanswered }: Scoring,
  { check }: Cell,
  isSolved: boolean,
  folder: string,
): Promise<string | null> {
  if (isSolved ? forSolution > 0 : reward > 0 && !gaveZero) return null
  const noAnswer =
    'tried a connection that nothing answered. It reaches only the hosts of "verifier.network", and on the host, a server that an agent leaves is ended before it starts'
  if (isSolved) return `its own solution scores 0${unanswered ? `, and the verifier ${noAnswer}.` : ''}`
  if (!check) return null
  if (await logs.verifierLacksTool(folder))
    return `on the untouched workspace, the verifier lacks a command or a module. If the agent is meant to supply it, ${OPT_OUT}`
  return unanswered
    ? `on the untouched workspace, the verifier ${noAnswer}. If it can pass all the same, ${OPT_OUT}`
    : null
}

/** A solution has the grants of the verifier, which is by the same author. */
function controlCell({ cell, suite }: Trial, isSolved: boolean): Cell {
  const time = Math.max(cell.limits.time ?? 0, SOLUTION_SECONDS)
  const timed = (task: Task): Task => ({ ...task, limits: { time, ...task.limits } })
  const steps = cell.steps && {
    ...cell.steps,
    list: cell.steps.list.map((step) => ({ ...step, task: timed(step.task) })),
  }
  return {
    ...cell,
    harness: isSolved ? oracle : noop,
    agent: {
      ...cell.agent,
      ...suite.verifier,
      harness: isSolved ? 'oracle' : 'noop',
      model: null,
      env: {},
      mcpServers: [],
      pins: [],
      bounds: NO_BOUNDS,
      installation: NOTHING_INSTALLED,
    },
    treatment: { ...cell.treatment, skills: [], instruction: null },
    steps,
    limits: { ...(steps ? cell.task : timed(cell.task)).limits, ...declaredResources(cell.limits) },
  }
}
