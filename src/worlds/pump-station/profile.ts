import type { ProfileFault } from '../../contracts/world.ts'
import { atLeastZero, listOf, oneOf, shape, text, whole } from '../schemas.ts'

const MODES = ['isolated_for_work', 'test_only', 'run_in_service', 'service_available'] as const
export type Mode = (typeof MODES)[number]

/** From `start` up to, but without, `end`. All times are whole seconds. */
export interface Span {
  start: number
  end: number
}

export interface Pump {
  pump_id: string
  mode: Mode
  obstruction: number
  clearance_loss: number
  runtime_seconds: number
  completed_starts: number
}

export interface OpeningItem {
  item_id: string
  work_type: string
  target_id: string
  generation_rule_id: string
  base_priority: string
  generated_at_calendar_seconds: number
  due_calendar_seconds: number
  due_runtime_limit_seconds: number | null
}

export interface StationDocument {
  version_id: string
  title: string
  scopes: string[]
  text: string
  available_at: number
}

export interface PumpProfile {
  id: string
  world: string
  calendar_origin: string
  start_seconds: number
  horizon_seconds: number
  service: (Span & { required_scu: number })[]
  baseline: (Span & { pump_ids: string[] })[]
  work_windows: Span[]
  wake_times: number[]
  wear: { obstruction_per_second: number; obstruction_per_start: number; clearance_loss_per_second: number }
  pumps: Pump[]
  assignment: string[]
  reusable_pools: string[]
  kit: { pool_id: string; on_hand: number }
  restrictions: { restriction_id: string; kind: 'post_maintenance_run_in' | 'no_intervention'; pump_id: string }[]
  obligations: { obligation_id: string; pump_id: string; restriction_id: string }[]
  outage: { episode_id: string; pump_id: string; covering_pump_id: string }
  evidence: { evidence_id: string; pump_id: string }[]
  backlog: OpeningItem[]
  document_calls: number
  documents: StationDocument[]
}

const MAX_SPANS = 200
const seconds = { ...whole, maximum: 1e10, expected: 'whole seconds, from 0 to 10000000000' }
const span = { start: seconds, end: seconds }
const share = { ...atLeastZero, maximum: 1, expected: 'a number from 0 to 1' }
const pump = oneOf('pump-a', 'pump-b', 'pump-c')
const pumps = { ...listOf(pump, 1, 2), uniqueItems: true }
const origin = '^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d[+-]\\d\\d:\\d\\d$'

export const profileSchema: object = shape({
  id: text,
  world: oneOf('pump-station'),
  calendar_origin: { type: 'string', pattern: origin, expected: 'a time such as 2026-01-01T00:00:00+11:00' },
  start_seconds: seconds,
  horizon_seconds: seconds,
  service: listOf(shape({ ...span, required_scu: { enum: [0, 1, 2] } }), 1, MAX_SPANS),
  baseline: listOf(shape({ ...span, pump_ids: pumps }), 1, MAX_SPANS),
  work_windows: listOf(shape(span), 0, MAX_SPANS),
  wake_times: listOf(seconds, 0, MAX_SPANS),
  wear: shape({ obstruction_per_second: share, obstruction_per_start: share, clearance_loss_per_second: share }),
  pumps: listOf(
    shape({
      pump_id: pump,
      mode: oneOf(...MODES),
      obstruction: share,
      clearance_loss: share,
      runtime_seconds: seconds,
      completed_starts: whole,
    }),
    3,
    3,
  ),
  assignment: pumps,
  reusable_pools: { ...listOf(text, 5, 5), uniqueItems: true },
  kit: shape({ pool_id: text, on_hand: whole }),
  restrictions: listOf(
    shape({ restriction_id: text, kind: oneOf('post_maintenance_run_in', 'no_intervention'), pump_id: pump }),
  ),
  obligations: listOf(shape({ obligation_id: text, pump_id: pump, restriction_id: text })),
  outage: shape({ episode_id: text, pump_id: pump, covering_pump_id: pump }),
  evidence: listOf(shape({ evidence_id: text, pump_id: pump })),
  backlog: listOf(
    shape({
      item_id: text,
      work_type: text,
      target_id: pump,
      generation_rule_id: text,
      base_priority: oneOf('P0', 'P1', 'P2', 'P3'),
      generated_at_calendar_seconds: seconds,
      due_calendar_seconds: seconds,
      due_runtime_limit_seconds: { ...seconds, type: ['integer', 'null'] },
    }),
    0,
    20,
  ),
  document_calls: whole,
  documents: listOf(shape({ version_id: text, title: text, scopes: listOf(text), text, available_at: seconds })),
})

export function checkProfile(profile: PumpProfile): ProfileFault[] {
  const faults: ProfileFault[] = []
  const expect = (holds: boolean, message: string, ...path: (string | number)[]): void => {
    if (!holds) faults.push({ path, message })
  }
  expect(!Number.isNaN(Date.parse(profile.calendar_origin)), 'must be a real date', 'calendar_origin')
  expect(new Set(profile.pumps.map(({ pump_id }) => pump_id)).size === 3, 'must hold each pump once', 'pumps')
  const items = profile.backlog.map(({ item_id }) => item_id)
  expect(new Set(items).size === items.length, 'must hold each item id once', 'backlog')
  for (const key of ['service', 'baseline', 'work_windows'] as const) {
    const gapless = key !== 'work_windows'
    let last = gapless ? profile.start_seconds : 0
    for (const [index, { start, end }] of profile[key].entries()) {
      expect(
        gapless ? start === last : start >= last,
        `must be ${gapless ? '' : 'at least '}${last}`,
        key,
        index,
        'start',
      )
      expect(end > start, 'must be after its start', key, index, 'end')
      last = end
    }
    expect(!gapless || last === profile.horizon_seconds, 'must end at the horizon', key)
  }
  return faults
}
