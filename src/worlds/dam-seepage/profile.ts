import type { ProfileFault } from '../../contracts/world.ts'
import { aboveZero, atLeastZero, listOf, number, oneOf, shape, text, whole } from '../schemas.ts'

export const WORLD_ID = 'dam-seepage-monitoring'
export const CONDITIONS = ['clear', 'cloudy', 'sediment-observed', 'new-seep'] as const

export interface Reading {
  elapsed_hours: number
  reservoir_level_m: number
  recent_rainfall_mm: number
  expected_flow_l_min: number
  alert_flow_l_min: number
  measured_flow_l_min: number
  downstream_condition: string
}

export interface DamProfile {
  task_world_id: string
  profile_id: string
  monitoring_point_id: string
  objective: string
  baseline_note: string
  required_consecutive_alert_readings: number
  visual_alert_conditions: string[]
  instrument_condition: string
  readings: Reading[]
}

const reading = shape({
  elapsed_hours: whole,
  reservoir_level_m: number,
  recent_rainfall_mm: atLeastZero,
  expected_flow_l_min: aboveZero,
  alert_flow_l_min: aboveZero,
  measured_flow_l_min: atLeastZero,
  downstream_condition: oneOf(...CONDITIONS),
})

export const profileSchema: object = shape({
  task_world_id: oneOf(WORLD_ID),
  profile_id: text,
  monitoring_point_id: text,
  objective: text,
  baseline_note: text,
  required_consecutive_alert_readings: { ...whole, minimum: 1, expected: 'a whole number, 1 or more' },
  visual_alert_conditions: { ...listOf(oneOf(...CONDITIONS), 1), uniqueItems: true },
  instrument_condition: oneOf('serviceable', 'unreliable'),
  readings: listOf(reading, 2, 10_000),
})

export function checkProfile({ readings, required_consecutive_alert_readings: run }: DamProfile): ProfileFault[] {
  const faults: ProfileFault[] = []
  if (run > readings.length) {
    const message = `must be at most the number of readings, ${readings.length}; found ${run}`
    faults.push({ path: ['required_consecutive_alert_readings'], message })
  }
  for (const [index, reading] of readings.entries()) {
    if (reading.elapsed_hours <= (readings[index - 1]?.elapsed_hours ?? -1)) {
      faults.push({ path: ['readings', index, 'elapsed_hours'], message: 'must be later than the reading before it' })
    }
    if (reading.alert_flow_l_min < reading.expected_flow_l_min) {
      faults.push({ path: ['readings', index, 'alert_flow_l_min'], message: 'must be at least the expected flow' })
    }
  }
  return faults
}
