import type { TrialRecord } from '../contracts/record.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import { runTrial } from './lazy.ts'
import type { ExperimentOptions } from './types.ts'

export interface WorldSessionOptions extends Omit<TrialOptions, 'task'> {
  /** A built-in world, or the path of a file that exports one. */
  world: string
  profile?: string
  seed?: number
}

/** Lets one agent play one world through the actor endpoint, over as many sessions as its journey takes. */
export function runWorldActorSession(
  { world, profile, seed, ...trial }: WorldSessionOptions,
  options?: ExperimentOptions,
): Promise<TrialRecord> {
  return runTrial({ ...trial, task: { world, profile, seeds: seed === undefined ? undefined : [seed] } }, options)
}
