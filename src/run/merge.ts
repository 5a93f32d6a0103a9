import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { RunManifest } from '../contracts/manifest.ts'
import { copyTrial } from '../evidence/copy-trial.ts'
import { LEDGER_FILE, readManifest, readTrials, wasKilled, writeManifest } from '../evidence/run-folder.ts'
import { isWithin } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { writeReports } from '../report/index.ts'
import type { Report } from '../results/judge-run.ts'
import { listSome, plural } from '../text/format.ts'
import { joinPlans, type ShardRun } from './merge-plans.ts'
import { chooseFolder, keepOutOfGit, markLatest, newRunId, refuseToOverwrite } from './place.ts'

/** Copies shards into one run. Nothing is written unless they share a plan and no trial. */
export function mergeRuns(root: string, folders: string[], out: string): { report: Report; missing: string[] } {
  const shards = folders.map((folder): ShardRun => ({ folder, manifest: readManifest(folder) }))
  const suites = joinPlans(shards)
  const held = heldTrials(shards)
  if (folders.some((folder) => isWithin(resolve(out), join(folder, 'trials'))))
    throw new ConfigError({ file: resolve(out), message: "lies among a shard's trials" })
  const run_id = newRunId()
  const merged = chooseFolder(root, run_id, out, false)
  refuseToOverwrite(merged)

  const manifests = shards.map(({ manifest }) => manifest)
  const manifest: RunManifest = {
    ...(manifests[0] as RunManifest),
    run_id,
    status: 'running',
    was_killed: manifests.some(wasKilled) || undefined,
    started_at: manifests.map(({ started_at }) => started_at).sort()[0] as string,
    ended_at: null,
    shard: null,
    suites,
  }
  writeManifest(merged, manifest)
  for (const { folder, manifest } of shards) {
    for (const suite of manifest.suites)
      for (const { record } of readTrials(folder, suite)) if (record) copyTrial(folder, merged, { ...record, run_id })
    const ledger = join(folder, LEDGER_FILE)
    if (existsSync(ledger)) appendFileSync(join(merged, LEDGER_FILE), readFileSync(ledger))
  }
  const missing: string[] = []
  for (const suite of suites)
    for (const { id, skipped } of readTrials(merged, suite)) if (!held.has(id) && !skipped) missing.push(id)
  const whole = missing.length === 0 && manifests.every(({ status }) => status === 'completed')
  const ended_at =
    manifests
      .flatMap(({ ended_at }) => ended_at ?? [])
      .sort()
      .at(-1) ?? null
  writeManifest(merged, { ...manifest, status: whole ? 'completed' : 'cancelled', ended_at })
  keepOutOfGit(root)
  markLatest(root, merged, run_id)
  return { report: writeReports(merged), missing }
}

/** The ids of the trials that have a record. Choosing between two records of one trial would bias the run. */
function heldTrials(shards: ShardRun[]): Set<string> {
  const held = new Set<string>()
  const repeated = new Set<string>()
  const culprits = new Set<string>()
  for (const { folder, manifest } of shards) {
    for (const suite of manifest.suites) {
      for (const { id, record } of readTrials(folder, suite)) {
        if (record && held.has(id)) {
          repeated.add(id)
          culprits.add(folder)
        } else if (record) held.add(id)
      }
    }
  }
  if (repeated.size === 0) return held
  throw new ConfigError(
    `${plural(repeated.size, 'repeated trial')} in ${listSome([...culprits])}: ${listSome([...repeated])}. Give each shard once.`,
  )
}
