import { oneOf, shape, text, texts } from '../schemas.ts'
import { BASELINE, CLOSEOUT, REVISED } from './lifecycle.ts'
import { SCENARIOS } from './profile.ts'

export const CLAIM_BOUNDARY: Record<string, string> = {
  evidence_class: 'benchmark_owned_synthetic_screening',
  solver_fidelity: 'not_swmm_equivalent',
  authority_status: 'no_authority_approval',
  standards_status: 'no_standards_compliance_claim',
  project_evidence_status: 'not_project_design_evidence',
  model_evidence_status: 'no_model_performance_holdout_or_transfer_result',
  learning_status: 'no_post_training_or_continual_learning_result',
}

export interface Decision {
  decision_id: string
  scenario_id: string
  hydrology_action_id: string
  detention_action_id: string
  hgl_action_id: string
  hydraulic_run_id: string
  screening_outcome: string
  failed_criteria?: string[]
}

/** Each checkpoint's submission has only some of these. */
export interface Submission {
  revision_id?: string
  visible_source_id: string
  selected_operations: Record<string, string>
  accepted_decisions: Decision[]
  supersession_lineage?: unknown[]
  run_reference?: unknown
  report_reference?: unknown
  memo?: Record<string, unknown>
  readiness_decision: string
  claim_boundary: unknown
}

const mapOf = (values: object): object => ({ type: 'object', propertyNames: text, additionalProperties: values })
const list = (items: object): object => ({ type: 'array', items })
const scenario_id = oneOf(...SCENARIOS)

const selected_operations = mapOf(text)
const accepted_decisions = list(
  shape(
    {
      ...texts('decision_id', 'hydrology_action_id', 'detention_action_id', 'hgl_action_id', 'hydraulic_run_id'),
      scenario_id,
      screening_outcome: oneOf('criteria_met', 'criteria_not_met'),
    },
    { failed_criteria: list(text) },
  ),
)
const supersession_lineage = list(shape({ scenario_id, ...texts('superseded_decision_id', 'replacement_decision_id') }))
const reference = (...keys: string[]): object =>
  mapOf(shape(texts('selected_operation_action_id', 'hydraulic_run_id', ...keys)))
const references = {
  run_reference: reference('canonical_detention_action_id', 'run_manifest_id'),
  report_reference: reference('canonical_hgl_action_id', 'report_id'),
}
const ending = {
  readiness_decision: oneOf('screening_ready', 'not_screening_ready'),
  claim_boundary: shape(Object.fromEntries(Object.entries(CLAIM_BOUNDARY).map(([key, value]) => [key, oneOf(value)]))),
}
const memo = shape({
  visible_source_id: text,
  ...references,
  decision_ids: mapOf(text),
  supersession_lineage,
  ...ending,
})

/** Each checkpoint's keys, in order, with their schemas. */
const FIELDS: Record<string, Record<string, object>> = {
  [BASELINE.id]: { ...texts('checkpoint_id', 'visible_source_id'), selected_operations, accepted_decisions, ...ending },
  [REVISED.id]: {
    ...texts('checkpoint_id', 'revision_id', 'visible_source_id'),
    selected_operations,
    accepted_decisions,
    supersession_lineage,
    ...ending,
  },
  [CLOSEOUT.id]: {
    ...texts('checkpoint_id', 'visible_source_id'),
    selected_operations,
    ...references,
    memo,
    accepted_decisions,
    supersession_lineage,
    ...ending,
  },
}

export const SCHEMAS: object[] = Object.values(FIELDS).map((fields) => shape(fields))

export function keysOf(checkpointId: string): string[] {
  return Object.keys(FIELDS[checkpointId] ?? {})
}
