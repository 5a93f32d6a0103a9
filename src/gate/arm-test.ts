import type { GateSettings } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { TrialKey } from '../evidence/reward-table.ts'
import type { Figures } from './pairs.ts'
import type { Finding } from './sequential-test.ts'
import type { Ratios } from './spend-test.ts'
import type { Match } from './terms.ts'

/** Takes the looks for some of a gate's comparisons. A look waits for all of its trials, and sees no later one. */
export interface ArmTest {
  /** The arms whose trials it takes. */
  readonly arms: string[]
  /** How many looks it has taken, and has in all. */
  readonly taken: number
  readonly looks: number
  /** The trials that it still waits for. None once it is settled. */
  readonly awaited: number
  /** Over all that its looks have seen. */
  readonly invalidShare: number
  readonly hasRegression: boolean
  add(trial: TrialKey, figures: Figures): void
  /** True if one of the looks that it has taken saw this trial. */
  hasSeen(trial: TrialKey): boolean
  /** Empty before its first look. */
  results(): ArmResult[]
}

export interface ArmResult {
  match: Match
  finding: Finding
  ratios: Ratios
  /** The tasks that the look saw, by which its pairing is indexed. */
  tasks: string[]
}

/** What the tests of one gate share. */
export interface Setting {
  suite: SuiteManifest
  settings: GateSettings
  /** The tasks that are judged, and the place of each among them. */
  tasks: string[]
  ranks: Map<string, number>
  /** How many comparisons the gate has. */
  shared: number
}
