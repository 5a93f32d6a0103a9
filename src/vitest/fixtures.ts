import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test as base, type RunnerTask, type TestAPI } from 'vitest'
import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import type { OpenWorld, WorldStart } from '../worlds/open-world.ts'
import { CHANNEL_VARIABLE, type TrialMeta } from './protocol.ts'
import { unwrap, workerLink } from './worker-link.ts'

export { describe, expect } from 'vitest'

export interface HarnessFixture {
  /** Runs one trial under the run's scheduler, and gives its record. An invalid trial fails the test. */
  run(trial: TrialOptions): Promise<TrialRecord>
  /** The text of a file in a trial's folder, such as `output/output.md`. */
  read(record: TrialRecord, path: string): string
  trajectory(record: TrialRecord): TrajectoryEntry[]
}

export interface WorldFixture {
  /** Starts a world for the test itself to play. The path of a world or a profile resolves against the test's file. */
  open(world: string, start?: WorldStart): Promise<OpenWorld>
}

interface Fixtures {
  harness: HarnessFixture
  world: WorldFixture
}

export const test: TestAPI<Fixtures> = base.extend<Fixtures>({
  world: async ({ task }, use) => {
    const { openWorld } = await import('../worlds/open-world.ts')
    const { filepath } = task.file
    await use({
      async open(name, start = {}) {
        const world = await openWorld(name, start, dirname(filepath))
        // A world needs no scheduler, so it also opens in an ordinary test.
        if (process.env[CHANNEL_VARIABLE]) await workerLink().host.dependOn(filepath, world.files)
        return world
      },
    })
  },
  harness: async ({ task, skip }, use) => {
    const folders = new Map<string, string>()
    const read: HarnessFixture['read'] = (record, path) =>
      readFileSync(join(folders.get(record.trial_id) ?? '', path), 'utf8')
    const meta = task.meta as TrialMeta
    let calls = 0
    await use({
      async run(trial) {
        const key = `${keyOf(task)} #${++calls}`
        const { record, verdict, folder } = unwrap(await workerLink().host.runTrial(task.file.filepath, key, trial))
        if (!record) return skip(verdict.message)
        if (verdict.state === 'failed') throw new Error(`${verdict.message}\nEvidence: ${folder}`)
        folders.set(record.trial_id, folder)
        meta.aecSuites = [...(meta.aecSuites ?? []), record.suite]
        return record
      },
      read,
      trajectory(record) {
        const kept = record.artefacts.find(({ role }) => role === 'trajectory')
        const lines = kept ? read(record, kept.path).trimEnd().split('\n') : []
        return lines.map((line) => JSON.parse(line))
      },
    })
  },
})

/** A test's names from the file down. Those that repeat are numbered, and so are the test's own `repeats`. */
function keyOf(task: RunnerTask): string {
  const twins = (task.suite ?? task.file).tasks.filter(({ name }) => name === task.name).indexOf(task)
  const own = [task.name, twins > 0 && twins + 1, task.result?.repeatCount].filter(Boolean).join(' ')
  return task.suite ? `${keyOf(task.suite)} > ${own}` : own
}
