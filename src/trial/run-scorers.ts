import type { Environment } from '../contracts/environment.ts'
import type { Score, ScoringContext, Work } from '../contracts/scorer.ts'
import { TrialEvidence } from '../evidence/trial-evidence.ts'
import type { Attempt } from './attempt.ts'
import { rewardFrom } from './reward.ts'

/** One run of all of a task's scorers. Where there is no reward, `failure` says why, and `reward` is 0. */
export interface Scoring extends Score {
  reward: number
  /** What a solution must earn: the reward, or beside scorers that ignore solutions, the best metric of the others. */
  forSolution: number
}

export async function runScorers(attempt: Attempt, environment: Environment, work: Work): Promise<Scoring> {
  const { scorers } = attempt.turn
  const rule = attempt.trial.cell.reward
  const evidence = new TrialEvidence(attempt.folder, attempt.evidence.redactor)
  const context: ScoringContext = {
    environment,
    evidence,
    signal: attempt.signal,
    control: attempt.job.control,
    openModel: (choice, log) => attempt.openSideModel(choice, 'judge', evidence, log),
  }
  const started = performance.now()
  let all: Score = { metrics: {}, details: null }
  const earned: number[] = []
  try {
    for (const [index, scorer] of scorers.entries()) {
      if (scorers[index - 1]?.changesWork) await environment.restore()
      const score = await scorer.score(work, context)
      for (const address of score.reached ?? []) attempt.reached.scorers.add(address)
      all = combine(all, score)
      if (!scorer.ignoresSolution) earned.push(...Object.values(score.metrics))
    }
  } finally {
    const { givenBackMs = 0 } = all
    const total = attempt.scorersTime ?? { countedMs: 0, givenBackMs: 0 }
    total.countedMs += performance.now() - started - givenBackMs
    total.givenBackMs += givenBackMs
    attempt.scorersTime = total
    await attempt.closeEvidence(evidence)
  }
  attempt.requireSoundHost()
  attempt.quota.requireRoom()
  all.failure = attempt.quota.takeScorerFault() ?? all.failure
  const found = rewardFrom(all.metrics, rule)
  // A control then tells whether the agent ended it.
  const down = found !== 1 && environment.downService
  if (down) all.failure ??= `found the service "${down}" down`
  if (typeof found !== 'number') all.failure ??= found.missing
  const reward = typeof found === 'number' ? found : 0
  const best = earned.length > 0 ? Math.max(...earned) : 1
  return Object.assign(all, { reward, forSolution: scorers.some((one) => one.ignoresSolution) ? best : reward })
}

/** What went wrong in a scoring, in words that follow "the verifier". Failing tests, and their exit status, are no fault. */
export function faultOf({ reward, failure, outage }: Scoring): string | null {
  return failure ?? (outage && reward < 1 ? `met a failed connection (${outage})` : null)
}

/** True if the result may be the scorer's own doing, and not the work's. */
export function isDoubtful(scoring: Scoring): boolean {
  const { reward, gaveZero, exitStatus, unanswered } = scoring
  return faultOf(scoring) !== null || Boolean((reward === 0 || gaveZero) && (exitStatus || unanswered))
}

/** Of each kind of trouble, the first counts. */
function combine(earlier: Score, next: Score): Score {
  const troubles = Object.fromEntries(Object.entries(earlier).filter(([, value]) => value))
  const details = (earlier.details ?? next.details) && { ...earlier.details, ...next.details }
  const givenBackMs = (earlier.givenBackMs ?? 0) + (next.givenBackMs ?? 0)
  const repeated = Object.keys(next.metrics).find((name) => Object.hasOwn(earlier.metrics, name))
  if (repeated !== undefined) troubles.failure ??= `gave the metric "${repeated}" twice, from two scorers`
  return { ...next, ...troubles, givenBackMs, metrics: { ...earlier.metrics, ...next.metrics }, details }
}
