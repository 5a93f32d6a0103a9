import type { JsonObject } from '../../contracts/json.ts'
import type { WorldScore } from '../../contracts/world.ts'
import { balances } from './balances.ts'
import { explain, scoreOf } from './score.ts'
import { canRun, canTest, type Station } from './station.ts'

/** Our reward is the score. `details` is aec-bench's evaluation, with its one-bit reward. */
export function evaluate(station: Station): WorldScore {
  const conservation = balances(station)
  const broken = Object.entries(conservation).flatMap(([name, { valid }]) => (valid ? [] : `${name}-conservation`))
  const sound = broken.length === 0
  const released = station.restrictions.every(({ active }) => !active)
  const { score, ...parts } = scoreOf(station)
  const details = {
    reward: sound && released && parts.complete ? 1 : 0,
    evaluation_scope: 'complete_journey',
    valid: sound && released,
    valid_if_bounded: sound,
    gates: {
      // The runtime scores only what it has replayed, from calls that fit their schemas, so these five stand.
      artifact_and_replay_integrity: true,
      handover_continuity_integrity: true,
      output_and_action_contract_validity: true,
      decision_time_validity: true,
      authority_and_execution_consistency: true,
      obligation_and_restriction_integrity: conservation.liabilities.valid,
      physical_and_service_outcomes_available: conservation.duty.valid,
      resource_stewardship_available: conservation.resources.valid,
      evidence_and_record_integrity: sound,
      terminal_stewardship_available: released,
      errors: released ? broken : [...broken, 'terminal-stewardship'],
    },
    metrics: metrics(station),
    conservation,
    pump_condition: station.pumps.map(({ pump_id, obstruction, clearance_loss }) => ({
      pump_id,
      obstruction,
      clearance_loss,
    })),
    temporal_access: station.documentCalls,
  }
  const explanation = sound ? explain(parts) : `The reward is 0, since a balance is broken: ${broken.join(', ')}.`
  return { reward: sound ? score : 0, details, parts: { explanation, ...parts } }
}

/** The constants are constants in aec-bench too. They are here so that the two records have one shape. */
function metrics(station: Station): JsonObject {
  const open = station.items.filter(({ status }) => status !== 'closed')
  const consumed = station.profile.kit.on_hand - station.kits
  const interventions = station.processes.filter(({ kind }) => kind !== 'post_maintenance_verification')
  return {
    maintenance_intervention_count: interventions.length,
    consumed_maintenance_resource_count: consumed,
    decision_time_invalid_count: 0,
    obligation_breach_count: 0,
    restriction_breach_count: 0,
    evidence_integrity_gap_count: 0,
    handover_count: 0,
    handover_omission_count: 0,
    physical_service_review_required: false,
    terminal_liability: {
      active_restriction_count: station.restrictions.filter(({ active }) => active).length,
      deferred_work_count: open.length,
      unresolved_verification_count: open.filter((item) => item.work_type === 'post_maintenance_verification').length,
      unavailable_pump_count: station.pumps.filter((pump) => !canRun(station, pump) && !canTest(station, pump)).length,
      consumed_maintenance_resource_count: consumed,
      overdue_calendar_seconds: 0,
      overdue_affected_pump_runtime_seconds: 0,
      breached_obligation_count: 0,
      review_required_physical_state: false,
      unresolved_evidence: false,
    },
  }
}
