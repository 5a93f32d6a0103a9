import { isDeepStrictEqual } from 'node:util'
import type { JsonObject } from '../../contracts/json.ts'
import type { Run } from './engine.ts'
import { type HydraulicProfile, type Payload, SCENARIOS, type Scenario } from './profile.ts'

export const REVISION = 'source-revision.current'
const STAGES = ['run_hydrology', 'run_detention_outlet', 'run_network_hgl'] as const

export interface Operation {
  id: string
  kind: (typeof STAGES)[number] | 'request_source_revision'
  /** Empty for the revision. */
  scenario: string
  /** The calculation that it builds on. */
  after: string | null
}

export interface Checkpoint {
  id: string
  budget: number
  operations: Operation[]
}

/** One logged call of `execute_operation`. */
export interface Entry {
  action_id: string
  checkpoint_id: string
  operation_id: string
  status: 'completed' | 'already_current' | 'rejected'
  /** The action whose results it stands for: its own, unless it reused one. */
  canonical: string
  revisedBefore: boolean
  revisedAfter: boolean
}

/** What a completed operation made. */
export interface Product {
  action_id: string
  operation_id: string
  /** Stands for its inputs. It is current while they are the same. */
  inputs: string
  /** The source whose payload the run's ids are named after. */
  physical: string
  run: Run | null
  /** By path. */
  files: Record<string, JsonObject | string>
}

export interface Review {
  profile: HydraulicProfile
  revised: boolean
  budget: number
  log: Entry[]
  products: Product[]
  /** One for each completed checkpoint, with its catalogue as it then stood. */
  submitted: { submission: JsonObject; catalogue: JsonObject | null }[]
}

/** A scenario's operation ids, in the order of `STAGES`. */
export function chainOf(scenario: string): [hydrology: string, detention: string, hgl: string] {
  return [
    `hydrology.${scenario}`,
    `detention-outlet.${scenario}.declared-outlet`,
    `network-hgl.${scenario}.declared-tailwater`,
  ]
}

export const CALCULATIONS: Operation[] = STAGES.flatMap((kind, stage) =>
  SCENARIOS.map((scenario) => {
    const chain = chainOf(scenario)
    return { id: chain[stage] as string, kind, scenario, after: chain[stage - 1] ?? null }
  }),
)

export const BASELINE: Checkpoint = { id: 'baseline_analysis', budget: 6, operations: CALCULATIONS }
export const REVISED: Checkpoint = {
  id: 'revision_analysis',
  budget: 7,
  operations: [{ id: REVISION, kind: 'request_source_revision', scenario: '', after: null }, ...CALCULATIONS],
}
export const CLOSEOUT: Checkpoint = { id: 'closeout_review', budget: 0, operations: [] }
export const CHECKPOINTS: Checkpoint[] = [BASELINE, REVISED, CLOSEOUT]

export function init(profile: HydraulicProfile): Review {
  return { profile, revised: false, budget: BASELINE.budget, log: [], products: [], submitted: [] }
}

/** The last checkpoint stays on show once it is submitted. */
export function activeCheckpoint({ submitted }: Review): Checkpoint {
  return CHECKPOINTS[submitted.length] ?? CLOSEOUT
}

export function payloadOf({ profile, revised }: Review): Payload {
  return revised ? profile.revised : profile.baseline
}

export function revisionOf({ profile, revised }: Review): string {
  return revised ? profile.revision_id : 'baseline'
}

export function sourceId(review: Review): string {
  return `source:${revisionOf(review)}`
}

export function currentSource(review: Review): JsonObject {
  const source_state = { payload: payloadOf(review) }
  return { revision_id: revisionOf(review), visible_source_id: sourceId(review), source_state }
}

export function scenarioOf(payload: Payload, id: string): Scenario {
  return payload.scenarios.find(({ scenario_id }) => scenario_id === id) as Scenario
}

/** True if the revision changes what an operation reads, itself or through the calculations before it. */
export function isTouched({ baseline, revised }: HydraulicProfile, { kind, scenario }: Operation): boolean {
  const inputs = (payload: Payload): unknown[] => [
    payload.catchments,
    scenarioOf(payload, scenario),
    ...(kind === 'run_hydrology' ? [] : [payload.basin, payload.outlet, payload.network, payload.criteria]),
  ]
  return kind !== 'request_source_revision' && !isDeepStrictEqual(inputs(baseline), inputs(revised))
}

/** There are only two payloads, so an operation's inputs are told by which of them it would read. */
export function inputsOf(review: Review, operation: Operation): string {
  return review.revised && isTouched(review.profile, operation) ? 'revised' : 'baseline'
}

export function currentProduct(review: Review, operationId: string): Product | undefined {
  const made = review.products.filter(({ operation_id }) => operation_id === operationId)
  const operation = REVISED.operations.find(({ id }) => id === operationId)
  if (!operation || made.length === 0) return undefined
  const wanted = inputsOf(review, operation)
  return made.find(({ inputs }) => inputs === wanted)
}

export function prerequisitesOf(checkpoint: Checkpoint, { id, after }: Operation): string[] {
  return [...(checkpoint === REVISED && id !== REVISION ? [REVISION] : []), ...(after ? [after] : [])]
}

export function statusOf(review: Review, operation: Operation): string {
  const prerequisites = prerequisitesOf(activeCheckpoint(review), operation)
  if (!prerequisites.every((id) => currentProduct(review, id))) return 'prerequisites_incomplete'
  if (currentProduct(review, operation.id)) return 'current_or_reusable'
  return review.budget > 0 ? 'available' : 'budget_exhausted'
}

export function runIds(
  physical: string,
  scenario: string,
): Record<'hydraulic_run_id' | 'run_manifest_id' | 'report_id', string> {
  const name = `${physical}:${scenario}`
  return { hydraulic_run_id: `run:${name}`, run_manifest_id: `manifest:${name}`, report_id: `report:${name}` }
}
