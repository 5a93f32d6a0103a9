import { isHandWritten } from '../config/hand-written.ts'
import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import { armName } from '../evidence/trial-id.ts'
import { joinReplays } from '../gate/replay-plan.ts'
import { ConfigError } from '../input/errors.ts'
import { canonicalJson } from '../input/json.ts'
import { shown } from '../plan/paths.ts'
import { listSome } from '../text/format.ts'

export interface ShardRun {
  folder: string
  manifest: RunManifest
}

/** The suites of the run that some shards make up, with all of their trials planned. Throws if their plans differ. */
export function joinPlans(shards: ShardRun[]): SuiteManifest[] {
  const suites = new Map<string, { suite: SuiteManifest; shard: ShardRun }>()
  for (const shard of shards) {
    const refuseIfDifferent = (other: ShardRun, ours: Parts, theirs: Parts): void => {
      const keys = [...new Set([...ours.keys(), ...theirs.keys()])]
      const differing = keys.filter((key) => canonicalJson(ours.get(key)) !== canonicalJson(theirs.get(key)))
      if (differing.length === 0) return
      throw new ConfigError(
        `${shown(other.folder)} and ${shown(shard.folder)} come from different plans. They differ in ${listSome(differing)}.`,
      )
    }
    const first = shards[0] ?? shard
    refuseIfDifferent(first, runParts(shard.manifest), runParts(first.manifest))
    for (const suite of shard.manifest.suites) {
      const known = suites.get(suite.name)
      if (known) refuseIfDifferent(known.shard, suiteParts(suite), suiteParts(known.suite))
      else suites.set(suite.name, { suite, shard })
    }
  }
  return [...suites.values()]
    .map(({ suite }) => {
      const parts = shards.flatMap(({ manifest }) => manifest.suites.filter(({ name }) => name === suite.name))
      const replay = joinReplays(parts.flatMap(({ gate }) => gate?.replay ?? []))
      const skipped = [...new Set(parts.flatMap(({ skipped }) => skipped))]
      return { ...suite, selection: null, skipped, gate: suite.gate && { ...suite.gate, update: null, replay } }
    })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
}

/** What must be equal, by the words for it. */
type Parts = Map<string, unknown>

function runParts({ shard, seed, suites }: RunManifest): Parts {
  // Vitest deals out hand-written tests by file, so only one shard has each.
  const declared = suites.filter(({ file }) => !isHandWritten(file ?? ''))
  return new Map<string, unknown>([
    ['the number of shards', shard?.count],
    ['the seed', seed],
    ...declared.map(({ name }): [string, unknown] => [`having the suite ${name}`, true]),
  ])
}

function suiteParts({ name, config, isolation, repetitions, arms, tasks, gate }: SuiteManifest): Parts {
  const parts: [string, unknown][] = [
    // A shard whose budget ran out is resumed with a larger one, and that changes no trial.
    ...Object.entries({ ...config, isolation, repetitions, budget: null }).map(([key, value]): [string, unknown] => [
      `"${key}"`,
      value,
    ]),
    ['the baseline', [gate?.own, gate?.ref]],
    ['the arms that replay', gate?.replay?.arms],
    ...arms.map((arm, index): [string, unknown] => [`the arm ${armName(arm)}`, [{ ...arm, files: null }, index]]),
    // Earlier digests depend on a checkout's line ends, which change no trial.
    ...tasks.map(({ earlier_digests: _, ...task }): [string, unknown] => [`the task ${task.id}`, task]),
  ]
  return new Map(parts.map(([part, value]) => [`${part} of ${name}`, value]))
}
