import type { FlakyTask, SuiteHistory } from '../contracts/history.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { armName } from '../evidence/trial-id.ts'
import { isFree } from './free.ts'
import type { SuiteRewards } from './stored-rewards.ts'

interface TaskTally {
  digest: string
  verifier_digest: string
  /** By the trial's digest, which covers its agent, treatment and limits. */
  counts: Map<string, FlakyTask>
}

type Steadiness = Pick<SuiteHistory, 'pass_reward' | 'flaky' | 'always_passed' | 'never_passed'>

/** How each task of the latest run has fared since it, or its grader, last changed. `runs` are oldest first. */
export function steadinessOf(runs: { suite: SuiteManifest; stored: SuiteRewards }[]): Steadiness {
  const latest = runs.at(-1)?.suite as SuiteManifest
  const pass_reward = latest.config.min_reward ?? 1
  const tallies = new Map<string, TaskTally>(
    latest.tasks.map(({ id, digest, verifier_digest }) => [id, { digest, verifier_digest, counts: new Map() }]),
  )
  for (const { suite, stored } of runs) {
    // With an oracle counted, no sound task would ever be one that never passed.
    const counted = [...suite.arms.entries()].filter(([, arm]) => !isFree(arm) || suite.arms.every(isFree))
    const names = suite.arms.map(armName)
    for (const [place, task] of suite.tasks.entries()) {
      const tally = tallies.get(task.id)
      if (tally?.digest !== task.digest || tally.verifier_digest !== task.verifier_digest) continue
      for (const [arm] of counted) {
        const key = task.trial_digests[arm] as string
        const count = tally.counts.get(key) ?? { task: task.id, arm: names[arm] as string, passed: 0, trials: 0 }
        tally.counts.set(key, count)
        for (const reward of stored.arms[arm]?.rewards[place] ?? []) {
          if (reward !== null) count.trials++
          if (reward !== null && reward >= pass_reward) count.passed++
        }
      }
    }
  }
  const found: Steadiness = { pass_reward, flaky: [], always_passed: [], never_passed: [] }
  for (const [task, { counts }] of tallies) {
    const all = [...counts.values()]
    const [passed, trials] = (['passed', 'trials'] as const).map((key) =>
      all.reduce((sum, count) => sum + count[key], 0),
    )
    const [worst] = all.filter((count) => surprisesIn(count) > 0).sort(byUnsteadiness)
    if (worst) found.flaky.push(worst)
    else if ((trials ?? 0) > 1 && passed === trials) found.always_passed.push(task)
    else if ((trials ?? 0) > 1 && passed === 0) found.never_passed.push(task)
  }
  found.flaky.sort(byUnsteadiness)
  return found
}

/** The trials that had the rarer result. */
function surprisesIn({ passed, trials }: FlakyTask): number {
  return Math.min(passed, trials - passed)
}

function byUnsteadiness(a: FlakyTask, b: FlakyTask): number {
  return surprisesIn(b) / b.trials - surprisesIn(a) / a.trials
}
