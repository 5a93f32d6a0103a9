import { execFile } from 'node:child_process'
import { release } from 'node:os'
import { relative } from 'node:path'
import { promisify } from 'node:util'
import { ORDER_SEED } from '../analysis/draw.ts'
import { MANIFEST_SCHEMA, type RunManifest, type Shard, type SuiteManifest } from '../contracts/manifest.ts'
import type { Suite } from '../contracts/plan.ts'
import { digestOf } from '../files/digest.ts'
import { filesOfArm } from '../gate/arm-files.ts'
import { version } from '../input/own-package.ts'
import { DIGEST_VERSION } from '../plan/task-settings.ts'
import { redactorOf } from '../trial/attempt.ts'

export function newManifest(runId: string, shard: Shard | null, versions: Record<string, string>): RunManifest {
  return {
    schema: MANIFEST_SCHEMA,
    run_id: runId,
    status: 'running',
    started_at: new Date().toISOString(),
    ended_at: null,
    seed: ORDER_SEED,
    shard,
    git: null,
    versions: { 'vitest-aec': version, node: process.versions.node, ...versions },
    platform: { os: process.platform, arch: process.arch, release: release() },
    suites: [],
  }
}

/** With nothing selected yet. */
export function describeSuite(suite: Suite, root: string): SuiteManifest {
  const { cells } = suite
  const width = cells.findLastIndex((cell) => cell.task === cells[0]?.task) + 1
  const rows = Array.from({ length: cells.length / width }, (_, row) => cells.slice(row * width, (row + 1) * width))
  return {
    name: suite.name,
    file: suite.file && relative(root, suite.file),
    config: redactorOf(suite).data(suite.config),
    isolation: suite.isolation.mode,
    repetitions: suite.repetitions,
    arms: cells.slice(0, width).map(({ agent, treatment }, arm) => ({
      agent: agent.name,
      treatment: treatment.name,
      harness: agent.harness,
      model: agent.model,
      version: agent.installation.version,
      agent_digest: agent.digest,
      treatment_digest: digestOf([...new Set(rows.map((row) => row[arm]?.treatment.digest))]),
      files: suite.gate?.own?.file
        ? filesOfArm(
            rows.flatMap((row) => row[arm] ?? []),
            root,
          )
        : undefined,
      rates: agent.rates,
    })),
    tasks: rows.flatMap((row) =>
      row.slice(0, 1).map(({ task, verifierDigest, earlierDigests }) => ({
        id: task.id,
        kind: task.kind,
        digest: task.digest,
        verifier_digest: verifierDigest,
        tags: task.tags,
        trial_digests: row.map((cell) => cell.digest),
        earlier_digests: earlierDigests,
      })),
    ),
    digest_version: DIGEST_VERSION,
    selection: [],
    skipped: [],
    gate: structuredClone(suite.gate),
  }
}

/** Null outside a repository, or before its first commit. The run's own files do not make it dirty. */
export async function gitState(root: string, run: string): Promise<RunManifest['git']> {
  const own = run.startsWith(`${root}/`) ? [`:(exclude,literal)${relative(root, run)}`] : []
  const status = ['--no-optional-locks', 'status', '--porcelain=v2', '--branch', '--', ':/', ...own]
  // Loading execa would add a tenth to the time of a small run.
  const { stdout } = await promisify(execFile)('git', status, {
    cwd: root,
    timeout: 10_000,
    maxBuffer: Infinity,
  }).catch(() => ({ stdout: '' }))
  const revision = /^# branch\.oid ([0-9a-f]+)$/m.exec(stdout)?.[1]
  return revision ? { revision, dirty: /^[^#\n]/m.test(stdout) } : null
}
