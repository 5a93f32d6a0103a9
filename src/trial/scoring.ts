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
  let scoring = await runScorers(attempt, environment, work)
  if (!needsControl(scoring, attempt)) return evaluationOf(scoring)

  const fault = await controls.faultSince(trial, began)
  for (const [earlierRuns, wait] of WAITS_MS.entries()) {
    const isWorthAnother = earlierRuns === 0 || (scoring.outage && !fault)
    if (!isDoubtful(scoring) || !isWorthAnother) break
    await sleep(wait, undefined, { signal })
    attempt.kept = setVerifierLogsAside(attempt.folder, attempt.kept, earlierRuns + 1)
    await environment.restore()
    scoring = await runScorers(attempt, environment, work)
  }
  if (fault && needsControl(scoring, attempt)) throw unhealthy(trial, fault)
  return evaluationOf(scoring)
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
