import type { Vitest } from 'vitest/node'
import type { Report } from '../src/results/judge-run.ts'

const finishers = new WeakMap<Vitest, () => Promise<Report | null>>()

/** The plugin says here how to wait for the run of Vitest's current test run. */
export function trackRun(vitest: Vitest, finish: () => Promise<Report | null>): void {
  finishers.set(vitest, finish)
}

/** The finished run, with its files written; null if the `aec` project ran no trial. */
export async function finishedRun(vitest: Vitest): Promise<Report | null> {
  return (await finishers.get(vitest)?.()) ?? null
}
