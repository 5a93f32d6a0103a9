import type { SuiteManifest, TaskManifest } from '../contracts/manifest.ts'

export interface TaskDigests {
  digest: string
  verifier_digest: string
}

/** Of a run's suite or of a baseline. */
export function digestVersionOf({ digest_version = 1 }: { digest_version?: number }): number {
  return digest_version
}

/** Every pair of digests that stands for a run's task in a digest version, which must be no later than the run's. */
export function digestsAt(version: number, suite: SuiteManifest, task: TaskManifest): TaskDigests[] {
  const listed = task.earlier_digests?.filter((entry) => entry.version === version) ?? []
  return listed.length === 0 || version === digestVersionOf(suite) ? [task, ...listed] : listed
}

/** Equal for two pairs of digests if both the task and its verifier are the same. */
export function digestKey({ digest, verifier_digest }: TaskDigests): string {
  return `${digest} ${verifier_digest}`
}

/** The ids of the tasks that two runs have in common, unchanged by the digest version of the older one. */
export function unchangedTasks(from: SuiteManifest, to: SuiteManifest): string[] {
  const version = Math.min(digestVersionOf(from), digestVersionOf(to))
  const before = new Map(from.tasks.map((task) => [task.id, digestsAt(version, from, task).map(digestKey)]))
  return to.tasks
    .filter((task) => digestsAt(version, to, task).some((digests) => before.get(task.id)?.includes(digestKey(digests))))
    .map(({ id }) => id)
}
