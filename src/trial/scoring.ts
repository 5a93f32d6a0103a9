import { setTimeout as sleep } from 'node:timers/promises'
import type { Environment } from '../contracts/environment.ts'
import type { Evaluation } from '../contracts/record.ts'
import type { Work } from '../contracts/scorer.ts'
import { setVerifierLogsAside } from '../evidence/attempts.ts'
import type { Attempt } from './attempt.ts'
import { type Controls, unhealthy } from './controls.ts'
import { faultOf, isDoubtful, runScorers, type Scoring } from './run-scorers.ts'

/** The wait before each further run on the same work. All but the first are only for a service that keeps failing. */
const WAITS_MS = [0, 100, 400, 1600]
/** A scorer that lost this much time to the host may have run into a timeout of its own. */
const HELD_UP_MS = 1000

/**
 * Scores an agent's work. A result that may be the scorer's own fault stands only if it comes again on the same work,
 * and a control is sound. The control runs between the two, so that one outage cannot cover both and spare it.
 */
export async function scoreWork(
  attempt: Attempt,
  environment: Environment,
  work: Work,
  controls: Controls,
): Promise<Evaluation> {
  const { trial, signal } = attempt
  const began = performance.now()
  let runs = 1
  const scoreAgain = async (): Promise<Scoring> => {
    attempt.kept = setVerifierLogsAside(attempt.folder, attempt.kept, runs++)
    await environment.restore()
    return runScorers(attempt, environment, work)
  }
  let scoring = await runScorers(attempt, environment, work)
  if (wasHeldUp(scoring, attempt)) scoring = await scoreAgain()
  if (!needsControl(scoring, attempt)) return evaluationOf(scoring)

  const fault = await controls.faultSince(attempt, began)
  let followsOutage = false
  for (const [earlierRuns, wait] of WAITS_MS.entries()) {
    // A crash that follows an outage has come only once so far.
    const isWorthAnother = earlierRuns === 0 || ((scoring.outage || followsOutage) && !fault)
    if (!isDoubtful(scoring) || !isWorthAnother) break
    // Tests that merely failed could pass on what their first run has left.
    if (environment.keepsTraces && !faultOf(scoring)) break
    followsOutage = Boolean(scoring.outage)
    await sleep(wait, undefined, { signal })
    scoring = await scoreAgain()
  }
  if (fault && needsControl(scoring, attempt)) throw unhealthy(trial, fault)
  return evaluationOf(scoring)
}

/** For the first run: true if it fell short, and lost most of its time. A doubtful result is scored again in any case. */
function wasHeldUp(scoring: Scoring, { scorersTime }: Attempt): boolean {
  const { reward, givenBackMs = 0 } = scoring
  return reward < 1 && !isDoubtful(scoring) && givenBackMs >= Math.max(HELD_UP_MS, scorersTime?.countedMs ?? 0)
}

/**
 * A plain 0 needs a control too if a service may have failed unseen, or if the solution earned it. It is not scored
 * again, since a judge that varies would then give every wrong answer a second chance.
 */
function needsControl(scoring: Scoring, { trial: { cell } }: Attempt): boolean {
  if (isDoubtful(scoring)) return true
  const isOwnSolution =
    cell.harness.runsSolution && cell.check && cell.scorers.some(({ needsHealthCheck }) => needsHealthCheck)
  return scoring.reward === 0 && Boolean(scoring.usedServices || isOwnSolution)
}

function evaluationOf(scoring: Scoring): Evaluation {
  const { reward, metrics, details, errorTail } = scoring
  const fault = faultOf(scoring)
  const output_fault = fault && [`the verifier ${fault}`, errorTail].filter(Boolean).join(': ')
  return { valid: true, reward, metrics, invalid_reason: null, output_fault, details }
}
