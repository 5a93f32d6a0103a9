import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ArmSummary, Summary } from '../contracts/summary.ts'
import { runsFolder } from '../evidence/run-folder.ts'

const MAX_RUNS = 200

export interface EarlierArm extends ArmSummary {
  suite: string
}

/** The arms that had valid trials in the project's recent runs, newest first. It reads only their summaries. */
export function earlierArms(root: string): EarlierArm[] {
  const runs = runsFolder(root)
  // Ids start with their time, and `latest`, which may lie elsewhere, sorts after them all.
  const names = existsSync(runs) ? readdirSync(runs).sort().reverse().slice(0, MAX_RUNS) : []
  return names.flatMap((run) => {
    try {
      const { suites }: Summary = JSON.parse(readFileSync(join(runs, run, 'summary.json'), 'utf8'))
      return suites.flatMap(({ name, arms }) =>
        arms.filter(({ valid }) => valid > 0).map((arm) => ({ ...arm, suite: name })),
      )
    } catch {
      // A run that is unfinished or damaged gives no estimate.
      return []
    }
  })
}
