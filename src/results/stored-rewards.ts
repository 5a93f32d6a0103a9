import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Rewards } from '../analysis/rewards.ts'
import type { HistoryArm } from '../contracts/history.ts'
import type { RunManifest } from '../contracts/manifest.ts'
import type { GateVerdict } from '../contracts/summary.ts'
import { REWARDS_FILE } from '../evidence/run-folder.ts'
import { armName } from '../evidence/trial-id.ts'
import { type JudgedSuite, judgeRun } from './judge-run.ts'

/** An item of `rewards.json`, which spares a history the reading of every record. It follows the manifest's order. */
export interface SuiteRewards {
  gate: GateVerdict | null
  arms: (HistoryArm & { rewards: Rewards })[]
}

export function rewardsOf(manifest: RunManifest, judged: JudgedSuite[]): SuiteRewards[] {
  return judged.map(({ summary, rewards }, index) => {
    const tasks = manifest.suites[index]?.tasks.map(({ id }) => id) ?? []
    const arms = summary.arms.map(({ agent, treatment, valid, mean, interval, spent, per_trial }) => ({
      ...{ agent, treatment, valid, mean, interval, spent, cost_usd: per_trial.cost_usd },
      rewards: rewards.of(armName({ agent, treatment }), tasks),
    }))
    return { gate: summary.gate?.verdict ?? null, arms }
  })
}

/** A run that was killed, or that the first release stored, has only its records. */
export function readRewards(folder: string, manifest: RunManifest): SuiteRewards[] {
  const file = join(folder, REWARDS_FILE)
  if (!existsSync(file)) return rewardsOf(manifest, judgeRun(folder, manifest, () => {}).suites)
  const stored: SuiteRewards[] = JSON.parse(readFileSync(file, 'utf8'))
  const fits = manifest.suites.every(({ arms, tasks }, suite) =>
    arms.every((_, arm) => stored?.[suite]?.arms?.[arm]?.rewards?.length === tasks.length),
  )
  if (!fits) throw new Error(`its ${REWARDS_FILE} does not fit its manifest`)
  return stored
}
