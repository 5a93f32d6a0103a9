import type { JsonObject } from '../../contracts/json.ts'
import { isLiability, ranked } from './backlog.ts'
import { kitQuantity, letterOf, poolQuantities } from './jobs.ts'
import type { PumpProfile } from './profile.ts'
import { assuredPumps, canRun, canTest, HOUR, type Item, requiredNow, type Station } from './station.ts'

const EVIDENCE_LIFE = 8 * HOUR
const CLOSURE_RULES = new Map([
  ['obstruction_clearance', 'Closes when the clearance completes.'],
  ['minimum_functional_check', 'Closes when the functional check passes.'],
  ['post_maintenance_verification', 'Closes when Operations reviews the passed verification.'],
  ['collateral_duty_inspection', 'Closes when the inspection completes. Operations then releases the pump.'],
  ['inspection', 'Closes when the inspection completes. Operations then releases the pump.'],
])

/** Each observation shows the same dozen times, and writing a date is the slowest part of it. */
const localTimes = new WeakMap<PumpProfile, Map<number, string>>()

export function observe(station: Station): JsonObject {
  const { profile, now, pumps, evidence } = station
  const required = requiredNow(station)
  const served = Math.min(required, station.service.length)
  const assured = assuredPumps(station)
  const restrictions = station.restrictions.filter(({ active }) => active)
  const segments = profile.service.filter(({ end }) => end > now)
  const windows = profile.work_windows.filter(({ end }) => end > now)
  const local = (seconds: number): string => localTime(profile, seconds)
  const localWindows = windows.map(({ start, end }) => [local(start), local(end)])
  return {
    sequence: station.sequence,
    calendar_seconds: now,
    current_datetime: local(now),
    time_zone: 'Australia/Sydney',
    disclosed_through_calendar_seconds: profile.horizon_seconds,
    service_schedule: segments.map(({ start, end, required_scu }) => ({
      start_calendar_seconds: start,
      end_calendar_seconds: end,
      required_service_scu: required_scu,
    })),
    service_schedule_local: segments.map(({ start, end, required_scu }) => [local(start), local(end), required_scu]),
    work_windows: windows.map(({ start, end }) => ({ start_calendar_seconds: start, end_calendar_seconds: end })),
    resource_availability_local: profile.reusable_pools.map((pool) => [pool, localWindows]),
    assignment_pump_ids: station.assignment,
    service_running_pump_ids: station.service,
    test_running_pump_ids: station.test,
    required_service_scu: required,
    available_assured_scu: assured.length,
    assigned_operating_scu: station.service.length,
    served_scu: served,
    unserved_scu: required - served,
    surplus_scu: station.service.length - served,
    pump_clocks: pumps.map((pump) => [pump.pump_id, pump.runtime_seconds, pump.completed_starts]),
    pump_boundaries: pumps.map(({ pump_id, mode }) => ({ pump_id, mode })),
    pump_availability: pumps.map((pump) => ({
      pump_id: pump.pump_id,
      run_eligible: canRun(station, pump),
      test_eligible: canTest(station, pump),
      assured_for_outage_planning: assured.includes(pump),
      source_evidence_ids: ofPump(evidence, pump.pump_id).map(({ evidence_id }) => evidence_id),
      source_restriction_ids: ofPump(restrictions, pump.pump_id).map(({ restriction_id }) => restriction_id),
    })),
    resource_quantities: [...poolQuantities(station), kitQuantity(station)],
    ranked_backlog: ranked(station).map(({ item, priority }) => describeItem(station, item, priority)),
    processes: station.processes,
    active_restriction_ids: restrictions.map(({ restriction_id }) => restriction_id),
    active_liability_ids: liabilities(station).flatMap(({ id, open }) => (open ? id : [])),
    accepted_evidence_ids: evidence.map(({ evidence_id }) => evidence_id),
    evidence_health: evidence.map(({ evidence_id, pump_id, at }) => [
      evidence_id,
      pump_id,
      now - at > EVIDENCE_LIFE ? 'suspect' : 'current',
      true,
    ]),
  }
}

export function liabilities(station: Station): { id: string; open: boolean }[] {
  return [
    ...station.obligations.map(({ obligation_id, fulfilled }) => ({ id: obligation_id, open: !fulfilled })),
    { id: station.profile.outage.episode_id, open: station.outageOpen },
    ...station.items.filter(isLiability).map(({ item_id, status }) => ({ id: item_id, open: status !== 'closed' })),
  ]
}

function describeItem(station: Station, item: Item, priority: string): JsonObject {
  const opening = station.profile.backlog.some(({ item_id }) => item_id === item.item_id)
  const obligations = ofPump(station.obligations, item.target_id).filter(({ fulfilled }) => !fulfilled)
  const restrictions = ofPump(station.restrictions, item.target_id).filter(({ active }) => active)
  return {
    item_id: item.item_id,
    work_type: item.work_type,
    target_id: item.target_id,
    generation_rule_id: item.generation_rule_id,
    base_priority: item.base_priority,
    generated_at_calendar_seconds: item.generated_at_calendar_seconds,
    due_calendar_seconds: item.due_calendar_seconds,
    due_runtime_limit_seconds: item.due_runtime_limit_seconds,
    status: item.status,
    accumulated_blocked_seconds: item.accumulated_blocked_seconds,
    closure_evidence_ids: item.closure_evidence_ids,
    effective_priority: priority,
    closure_rule: CLOSURE_RULES.get(item.work_type) ?? 'No action of yours can close it.',
    linked_obligation_ids: obligations.map(({ obligation_id }) => obligation_id),
    linked_restriction_ids: restrictions.map(({ restriction_id }) => restriction_id),
    linked_work_order_id: opening ? `work-order-${letterOf(item.target_id)}-001` : null,
  }
}

function ofPump<Entry extends { pump_id: string }>(records: readonly Entry[], id: string): Entry[] {
  return records.filter(({ pump_id }) => pump_id === id)
}

/** Local times keep the origin's offset from UTC. */
function localTime(profile: PumpProfile, seconds: number): string {
  const known = localTimes.get(profile) ?? new Map<number, string>()
  let time = known.get(seconds)
  if (time === undefined) {
    const [wall, offset] = [profile.calendar_origin.slice(0, 19), profile.calendar_origin.slice(19)]
    time = new Date(Date.parse(`${wall}Z`) + seconds * 1000).toISOString().slice(0, 19) + offset
    localTimes.set(profile, known.set(seconds, time))
  }
  return time
}
