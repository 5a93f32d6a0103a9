import { isDeepStrictEqual } from 'node:util'
import type { JsonObject } from '../../contracts/json.ts'
import type { StepOutcome } from '../../contracts/world.ts'
import { calculate, failedCriteria, type Run } from './engine.ts'
import {
  activeCheckpoint,
  CLOSEOUT,
  currentProduct,
  currentSource,
  type Entry,
  inputsOf,
  type Operation,
  type Product,
  payloadOf,
  REVISION,
  type Review,
  revisionOf,
  runIds,
  scenarioOf,
  sourceId,
  statusOf,
} from './lifecycle.ts'

const REJECTIONS = {
  not_supported: 'This checkpoint has no operations.',
  unknown_operation: "That operation is not in this checkpoint's catalogue.",
  stale_visible_source: 'That is not the current visible_source_id.',
  prerequisites_incomplete: 'A prerequisite has no current result.',
  budget_exhausted: "This checkpoint's budget is spent.",
}

export type OperationRequest = { operation_id: string; visible_source_id: string }

/** Every call with a well-formed source id is logged and takes an action id, even one that is rejected. */
export function execute(review: Review, { operation_id, visible_source_id }: OperationRequest): StepOutcome<Review> {
  if (!/^source:[a-z0-9_]+$/.test(visible_source_id)) {
    return { rejected: 'lifecycle-rejected', message: 'Copy visible_source_id from current_source.' }
  }
  const checkpoint = activeCheckpoint(review)
  const action_id = `operation-${String((review.profile.first_action_number ?? 1) + review.log.length).padStart(6, '0')}`
  const operation = checkpoint.operations.find(({ id }) => id === operation_id)
  const rejection = rejectionOf(review, operation, visible_source_id)
  const allowed = rejection ? undefined : operation
  const reused = allowed && currentProduct(review, operation_id)
  const base = allowed?.after ? currentProduct(review, allowed.after) : undefined
  const after = { ...review, revised: review.revised || allowed?.id === REVISION }
  const made = allowed && !reused ? produce(after, allowed, action_id, base) : undefined

  const entry: Entry = {
    action_id,
    checkpoint_id: checkpoint.id,
    operation_id,
    status: made ? 'completed' : reused ? 'already_current' : 'rejected',
    canonical: reused?.action_id ?? action_id,
    revisedBefore: review.revised,
    revisedAfter: after.revised,
  }
  const products = made ? [...review.products, made] : review.products
  const state = { ...after, budget: review.budget - (made ? 1 : 0), log: [...review.log, entry], products }
  const result = {
    status: entry.status,
    action_id,
    checkpoint_id: checkpoint.id,
    operation_id,
    operation_kind: operation?.kind ?? 'unknown',
    disposition: made ? (operation_id === REVISION ? 'activated' : 'computed') : reused ? 'reused' : null,
    visible_source_id: sourceId(state),
    prerequisite_action_ids: base ? [base.action_id] : [],
    retained_from_action_id: reused?.action_id ?? null,
    budget_consumed: made ? 1 : 0,
    remaining_budget: state.budget,
    artifacts: Object.keys((made ?? reused)?.files ?? {}).map((path) => ({ path })),
  }
  return rejection
    ? { state, rejected: rejection, message: REJECTIONS[rejection], result: { ...result, rejection } }
    : { state, result }
}

function rejectionOf(review: Review, operation: Operation | undefined, source: string): keyof typeof REJECTIONS | null {
  if (activeCheckpoint(review) === CLOSEOUT) return 'not_supported'
  if (!operation) return 'unknown_operation'
  if (source !== sourceId(review)) return 'stale_visible_source'
  const status = statusOf(review, operation)
  return status === 'prerequisites_incomplete' || status === 'budget_exhausted' ? status : null
}

function produce(review: Review, operation: Operation, action_id: string, base: Product | undefined): Product {
  const payload = payloadOf(review)
  const { kind, scenario } = operation
  const active = isDeepStrictEqual(payload, review.profile.baseline) ? 'baseline' : revisionOf(review)
  // The network is a second view of its detention run, and a run that was made for this very payload serves again.
  const shares = kind === 'run_network_hgl' || base?.physical === active ? base : undefined
  const physical = shares?.physical ?? active
  const run = scenario ? (shares?.run ?? calculate(payload, scenarioOf(payload, scenario))) : null
  const files = run
    ? calculationFiles(operation, run, physical, sourceId(review), base?.action_id)
    : { 'source-identity.json': currentSource(review), 'source-state.json': { payload } }
  const folder = `inbox/${activeCheckpoint(review).id}/operations/${action_id}`
  return {
    action_id,
    operation_id: operation.id,
    inputs: inputsOf(review, operation),
    physical,
    run,
    files: Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content])),
  }
}

function calculationFiles(
  { id, kind, scenario }: Operation,
  run: Run,
  physical: string,
  source: string,
  base: string | undefined,
): Record<string, JsonObject | string> {
  const head = { operation_id: id, scenario_id: scenario, visible_source_id: source }
  const { report_id, ...ids } = runIds(physical, scenario)
  if (kind === 'run_hydrology') return { 'hydrology.json': { ...head, ...run.hydrology } }
  if (kind === 'run_detention_outlet') {
    return { 'detention-outlet.json': { ...head, hydrology_action_id: base, ...ids, ...run.detention } }
  }
  return {
    'network-hgl.json': { ...head, detention_action_id: base, ...ids, report_id, ...run.network },
    'report.md': report(report_id, run),
  }
}

function report(id: string, { hydrology, detention, network, ...run }: Run): string {
  return `# ${id}

A synthetic screening run, with no standing as design evidence.

| Figure | Value |
|---|---|
| Peak inflow | ${hydrology.peak_total_inflow_m3_s} m³/s |
| Peak flow through the outlets | ${detention.peak_structured_outflow_m3_s} m³/s |
| Peak spill over the crest | ${run.peak_uncontrolled_spill_m3_s} m³/s |
| Greatest storage | ${detention.maximum_storage_m3} m³ |
| Least freeboard | ${detention.minimum_freeboard_m} m |
| Least clearance below a pit's rim | ${network.minimum_hgl_clearance_m} m |
| Continuity error | ${run.continuity_error_m3} m³ |

Failed criteria: ${failedCriteria(detention.criteria, network.criteria).join(', ') || 'none'}.

Warnings: ${run.warnings.join(', ') || 'none'}.
`
}
