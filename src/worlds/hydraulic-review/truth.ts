import type { JsonObject } from '../../contracts/json.ts'
import { failedCriteria, type Run } from './engine.ts'
import {
  BASELINE,
  CALCULATIONS,
  type Checkpoint,
  chainOf,
  type Entry,
  isTouched,
  type Product,
  REVISED,
  type Review,
  runIds,
} from './lifecycle.ts'
import { SCENARIOS } from './profile.ts'
import type { Decision } from './submissions.ts'

export type Selection = Record<string, string>
type ByScenario<Value> = Partial<Record<string, Value>>

/** What the evidence that was selected at the first two checkpoints really supports. */
export interface Truth {
  affected: string[]
  baseline: ByScenario<Decision>
  /** The decisions that stand after the revision. */
  final: ByScenario<Decision>
  lineage: JsonObject[]
  /** These have an entry for each scenario with evidence at the revision. */
  run_reference: ByScenario<JsonObject>
  report_reference: ByScenario<JsonObject>
  decision_ids: ByScenario<string>
}

export function truthOf(review: Review, first: Selection, second: Selection): Truth {
  const affected = SCENARIOS.filter((scenario) =>
    CALCULATIONS.some((operation) => operation.scenario === scenario && isTouched(review.profile, operation)),
  )
  const lineage = affected.map((scenario_id) => ({
    scenario_id,
    superseded_decision_id: `decision.${scenario_id}.baseline`,
    replacement_decision_id: `decision.${scenario_id}.revision`,
  }))
  const truth: Truth = {
    affected,
    lineage,
    baseline: {},
    final: {},
    run_reference: {},
    report_reference: {},
    decision_ids: {},
  }
  for (const scenario of SCENARIOS) {
    const before = evidenceOf(review, BASELINE, first, scenario)
    const after = evidenceOf(review, REVISED, second, scenario)
    if (before) truth.baseline[scenario] = decide(before, scenario, 'baseline')
    if (!after) continue
    const { detention, hgl, physical } = after
    const { hydraulic_run_id, run_manifest_id, report_id } = runIds(physical, scenario)
    truth.run_reference[scenario] = {
      selected_operation_action_id: detention.action_id,
      canonical_detention_action_id: detention.canonical,
      hydraulic_run_id,
      run_manifest_id,
    }
    truth.report_reference[scenario] = {
      selected_operation_action_id: hgl.action_id,
      canonical_hgl_action_id: hgl.canonical,
      hydraulic_run_id,
      report_id,
    }
    if (!before) continue
    const decision = affected.includes(scenario)
      ? decide(after, scenario, 'revision')
      : decide(before, scenario, 'baseline')
    truth.final[scenario] = decision
    truth.decision_ids[scenario] = decision.decision_id
  }
  return truth
}

/** The logged call that a selection names, if it is one of that operation at that checkpoint. */
export function resolve(
  review: Review,
  checkpoint: Checkpoint,
  selection: Selection,
  operation: string,
): Entry | undefined {
  return review.log.find(
    ({ action_id, operation_id, checkpoint_id }) =>
      action_id === selection[operation] && operation_id === operation && checkpoint_id === checkpoint.id,
  )
}

export function readiness(decisions: ByScenario<Decision>): string {
  const fails = Object.values(decisions).some((decision) => decision?.screening_outcome === 'criteria_not_met')
  return fails ? 'not_screening_ready' : 'screening_ready'
}

interface Evidence {
  hydrology: Entry
  detention: Entry
  hgl: Entry
  physical: string
  run: Run
}

function evidenceOf(review: Review, checkpoint: Checkpoint, selection: Selection, scenario: string): Evidence | null {
  const [hydrology, detention, hgl] = chainOf(scenario).map((operation) => {
    const entry = resolve(review, checkpoint, selection, operation)
    return entry?.status === 'rejected' ? undefined : entry
  })
  if (!hydrology || !detention || !hgl) return null
  const { physical, run } = review.products.find(({ action_id }) => action_id === detention.canonical) as Product
  return { hydrology, detention, hgl, physical, run: run as Run }
}

function decide({ hydrology, detention, hgl, physical, run }: Evidence, scenario: string, stage: string): Decision {
  const failed_criteria = failedCriteria(run.detention.criteria, run.network.criteria)
  return {
    decision_id: `decision.${scenario}.${stage}`,
    scenario_id: scenario,
    hydrology_action_id: hydrology.canonical,
    detention_action_id: detention.canonical,
    hgl_action_id: hgl.canonical,
    hydraulic_run_id: runIds(physical, scenario).hydraulic_run_id,
    screening_outcome: failed_criteria.length > 0 ? 'criteria_not_met' : 'criteria_met',
    failed_criteria,
  }
}
