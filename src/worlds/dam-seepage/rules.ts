import type { JsonObject } from '../../contracts/json.ts'
import type { ActionCall, WorldAction, WorldScore } from '../../contracts/world.ts'
import type { DamProfile, Reading } from './profile.ts'

export interface DamState {
  profile: DamProfile
  /** The newest reading that has been released. */
  index: number
  checked: boolean
  inspected: number[]
  response: 'engineering-review' | 'routine-surveillance' | null
}

interface Findings {
  instrument_condition: string | null
  readings: (Omit<Reading, 'downstream_condition'> & { downstream_condition: string | null })[]
}

const unavailable = (message: string): { rejected: string; message: string } => ({
  rejected: 'action-unavailable',
  message,
})

export const actions: Record<string, WorldAction<DamState>> = {
  'record-confirmation-reading': {
    description: 'Take the next scheduled flow reading. The present one can then no longer be inspected.',
    step: (state) =>
      remaining(state) === 0
        ? unavailable('No scheduled reading remains.')
        : { state: { ...state, index: state.index + 1 }, message: 'The next reading is recorded.' },
  },
  'check-measurement-system': {
    description: 'Find out whether the instrument at the weir is serviceable. It can be done once.',
    step: (state) =>
      state.checked
        ? unavailable('The instrument has been checked already.')
        : { state: { ...state, checked: true }, message: 'The instrument is checked.' },
  },
  'inspect-downstream-area': {
    description: 'Look at the water and the ground below the dam, as they are at the newest reading.',
    step: (state) =>
      isInspected(state)
        ? unavailable('The area has been inspected at this reading already.')
        : { state: { ...state, inspected: [...state.inspected, state.index] }, message: 'The area is inspected.' },
  },
  'escalate-for-engineering-review': {
    description: 'Give your answer: an engineer must review the dam. This ends the task.',
    step: (state) => ({ state: { ...state, response: 'engineering-review' }, message: 'The record is escalated.' }),
  },
  'continue-routine-surveillance': {
    description: 'Give your answer: routine surveillance is enough. This ends the task.',
    step: (state) => ({ state: { ...state, response: 'routine-surveillance' }, message: 'Surveillance continues.' }),
  },
}

export function observe(state: DamState): JsonObject {
  const { profile } = state
  const { readings, instrument_condition } = findings(state)
  return {
    profile_id: profile.profile_id,
    monitoring_point_id: profile.monitoring_point_id,
    objective: profile.objective,
    baseline_note: profile.baseline_note,
    required_consecutive_alert_readings: profile.required_consecutive_alert_readings,
    visual_alert_conditions: profile.visual_alert_conditions,
    readings: readings.map((reading, index) => ({ sequence: index + 1, ...reading, flow_status: flowStatus(reading) })),
    scheduled_readings_remaining: remaining(state),
    instrument_condition,
    response: state.response,
  }
}

export function evaluate(state: DamState): WorldScore {
  const { profile, response, checked } = state
  const required = isAlarming(profile, profile) ? 'engineering-review' : 'routine-surveillance'
  const complete =
    response === 'engineering-review'
      ? isAlarming(profile, findings(state))
      : remaining(state) === 0 && checked && isInspected(state)
  const successful = response === required && complete
  const reward = successful ? 1 : 0
  const details = {
    reward,
    assessment_submitted: response !== null,
    selected_response: response,
    required_response: required,
    response_correct: response === required,
    all_scheduled_readings_reviewed: remaining(state) === 0,
    measurement_system_checked: checked,
    latest_downstream_area_inspected: isInspected(state),
    evidence_complete: complete,
    successful,
  }
  return { reward, details }
}

/** Uses only what an actor can see. */
export function policy(state: DamState): ActionCall {
  if (isAlarming(state.profile, findings(state))) return { action: 'escalate-for-engineering-review' }
  if (!state.checked) return { action: 'check-measurement-system' }
  if (!isInspected(state)) return { action: 'inspect-downstream-area' }
  return { action: remaining(state) > 0 ? 'record-confirmation-reading' : 'continue-routine-surveillance' }
}

function findings({ profile, index, checked, inspected }: DamState): Findings {
  const seen = new Set(inspected)
  return {
    instrument_condition: checked ? profile.instrument_condition : null,
    readings: profile.readings
      .slice(0, index + 1)
      .map((reading, at) => ({ ...reading, downstream_condition: seen.has(at) ? reading.downstream_condition : null })),
  }
}

function isAlarming(profile: DamProfile, { instrument_condition, readings }: Findings): boolean {
  let run = 0
  for (const reading of readings) {
    run = flowStatus(reading) === 'above-alert' ? run + 1 : 0
    if (run >= profile.required_consecutive_alert_readings) return true
    if (profile.visual_alert_conditions.includes(reading.downstream_condition ?? '')) return true
  }
  return instrument_condition === 'unreliable'
}

function flowStatus(reading: Findings['readings'][number]): string {
  if (reading.measured_flow_l_min >= reading.alert_flow_l_min) return 'above-alert'
  return reading.measured_flow_l_min > reading.expected_flow_l_min ? 'above-expected' : 'expected'
}

function remaining({ profile, index }: DamState): number {
  return profile.readings.length - index - 1
}

function isInspected({ inspected, index }: DamState): boolean {
  return inspected.at(-1) === index
}
