import { join } from 'node:path'
import { isHandWritten } from '../config/hand-written.ts'
import type { History, HistoryRun, SuiteChanges } from '../contracts/history.ts'
import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import { readManifest } from '../evidence/run-folder.ts'
import { armName } from '../evidence/trial-id.ts'
import { list, look, trace } from '../files/paths.ts'
import { digestsAt, digestVersionOf } from '../gate/task-digests.ts'
import { messageOf } from '../input/errors.ts'
import { steadinessOf } from './steadiness.ts'
import { readRewards, type SuiteRewards } from './stored-rewards.ts'

const DEFAULT_LAST = 500

interface SuiteRun {
  folder: string
  manifest: RunManifest
  suite: SuiteManifest
  stored: SuiteRewards
}

/** The real paths of the newest runs in a folder. `latest` may lead to one elsewhere. */
export function runsIn(parent: string, last: number = DEFAULT_LAST): string[] {
  const folders = list(parent).flatMap(({ name }) => (name.startsWith('.') ? [] : trace(join(parent, name)).real))
  return [...new Set(folders)]
    .flatMap((folder) => {
      const time = look(join(folder, 'manifest.json'))?.mtimeMs
      return time === undefined ? [] : { folder, time }
    })
    .sort((a, b) => a.time - b.time)
    .slice(-last)
    .map(({ folder }) => folder)
}

/** Each suite's results over these runs. A run counts for a suite if it has a valid trial of it. */
export function readHistory(folders: string[]): History {
  const bySuite = new Map<string, SuiteRun[]>()
  const left_out: History['left_out'] = []
  for (const folder of folders) {
    try {
      for (const run of suiteRunsIn(folder)) bySuite.set(run.suite.name, [...(bySuite.get(run.suite.name) ?? []), run])
    } catch (error) {
      left_out.push({ folder, reason: messageOf(error) })
    }
  }
  const suites = [...bySuite].map(([name, runs]) => {
    runs.sort((a, b) => Date.parse(a.manifest.started_at) - Date.parse(b.manifest.started_at))
    return {
      name,
      file: runs.at(-1)?.suite.file ?? null,
      runs: runs.map((run, index) => describeRun(run, runs[index - 1] ?? run)),
      ...steadinessOf(runs),
    }
  })
  return { suites: suites.sort((a, b) => (a.name < b.name ? -1 : 1)), left_out }
}

function suiteRunsIn(folder: string): SuiteRun[] {
  const manifest = readManifest(folder)
  const rewards = readRewards(folder, manifest)
  return manifest.suites
    .map((suite, index) => ({ folder, manifest, suite, stored: rewards[index] as SuiteRewards }))
    .filter(({ suite, stored }) => !isHandWritten(suite.file ?? '') && stored.arms.some(({ valid }) => valid > 0))
}

function describeRun({ folder, manifest, suite, stored }: SuiteRun, before: SuiteRun): HistoryRun {
  const { run_id, started_at, git } = manifest
  const partial = whyPartial(manifest, suite)
  const gate = manifest.status === 'running' ? null : stored.gate
  const arms = stored.arms.map(({ rewards: _, ...arm }) => arm)
  return { run_id, folder, started_at, git, partial, gate, changes: changesBetween(before.suite, suite), arms }
}

function whyPartial({ status, shard }: RunManifest, { selection, skipped }: SuiteManifest): string | null {
  if (status !== 'completed') return status === 'running' ? 'unfinished' : status
  if (shard) return `shard ${shard.index}/${shard.count}`
  if (selection) return 'filtered'
  return skipped.length > 0 ? 'stopped early' : null
}

function changesBetween(from: SuiteManifest, to: SuiteManifest): SuiteChanges {
  const version = Math.min(digestVersionOf(from), digestVersionOf(to))
  const before = new Map(from.tasks.map((task) => [task.id, task]))
  const changes = { tasks_added: 0, tasks_removed: 0, tasks_changed: 0, graders_changed: 0 }
  for (const task of to.tasks) {
    const old = before.get(task.id)
    const differs = (key: 'digest' | 'verifier_digest'): boolean =>
      old !== undefined &&
      old[key] !== task[key] &&
      !digestsAt(version, to, task).some((ours) =>
        digestsAt(version, from, old).some((theirs) => ours[key] === theirs[key]),
      )
    if (!old) changes.tasks_added++
    if (differs('digest')) changes.tasks_changed++
    if (differs('verifier_digest')) changes.graders_changed++
  }
  changes.tasks_removed = from.tasks.length + changes.tasks_added - to.tasks.length
  const arms = to.arms.filter((arm) => {
    const old = from.arms.find((other) => armName(other) === armName(arm))
    return old && (old.agent_digest !== arm.agent_digest || old.treatment_digest !== arm.treatment_digest)
  })
  return { ...changes, arms_changed: arms.map(armName) }
}
