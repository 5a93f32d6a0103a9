import { HOUR, type Item, isRunning, planned, pumpOf, type Station, spanAt } from './station.ts'

/** The slack at which an item becomes P1, and P2. */
export const URGENT_SLACKS = [8 * HOUR, 16 * HOUR] as const
export const VERIFICATION_DUE = 16 * HOUR

const RULES = {
  'WG-03': { work: 'minimum_functional_check', priority: 'P1', due: HOUR },
  'WG-04': { work: 'post_maintenance_verification', priority: 'P1', due: VERIFICATION_DUE },
  'WG-05': { work: 'rework_investigation', priority: 'P1', due: 8 * HOUR },
  'WG-06': { work: 'replenish_clearance_kit', priority: 'P2', due: 14 * 24 * HOUR },
  'WG-07': { work: 'collateral_duty_inspection', priority: 'P2', due: 16 * HOUR },
} as const

export function raise(station: Station, rule: keyof typeof RULES, target: string): void {
  const { work, priority, due } = RULES[rule]
  const prefix = `backlog-${rule.toLowerCase()}-${target}-`
  const count = station.items.filter(({ item_id }) => item_id.startsWith(prefix)).length
  const runtime = rule === 'WG-04' || rule === 'WG-05' ? pumpOf(station, target).runtime_seconds + 8 * HOUR : null
  station.items.push(
    planned({
      item_id: `${prefix}${count + 1}`,
      work_type: work,
      target_id: target,
      generation_rule_id: rule,
      base_priority: rule === 'WG-05' && station.service.includes(target) ? 'P0' : priority,
      generated_at_calendar_seconds: station.now,
      due_calendar_seconds: station.now + due,
      due_runtime_limit_seconds: rule === 'WG-07' ? 24 * HOUR : runtime,
    }),
  )
}

/** True while the covering pump does duty that the pump under outage would normally do. */
export function isCollateralDuty({ profile, outageOpen, service, now }: Station): boolean {
  const { pump_id, covering_pump_id } = profile.outage
  return outageOpen && service.includes(covering_pump_id) && !!spanAt(profile.baseline, now)?.pump_ids.includes(pump_id)
}

/** What is left of an item's runtime limit, and whether it is being used up. Infinite without a limit. */
export function runtimeSlack(station: Station, item: Item): { seconds: number; falling: boolean } {
  const limit = item.due_runtime_limit_seconds
  if (limit === null) return { seconds: Number.POSITIVE_INFINITY, falling: false }
  return item.generation_rule_id === 'WG-07'
    ? { seconds: limit - station.collateralSeconds, falling: isCollateralDuty(station) }
    : { seconds: limit - pumpOf(station, item.target_id).runtime_seconds, falling: isRunning(station, item.target_id) }
}

/** The planned items, the most urgent first. */
export function ranked(station: Station): { item: Item; priority: string }[] {
  const rows = station.items
    .filter(({ status }) => status === 'planned')
    .map((item) => {
      const slacks = [item.due_calendar_seconds - station.now, runtimeSlack(station, item).seconds]
      const least = Math.min(...slacks)
      const rating = `P${1 + URGENT_SLACKS.filter((slack) => least > slack).length}`
      const priority = rating < item.base_priority ? rating : item.base_priority
      const keys = [priority, least <= 0 ? 0 : 1, ...slacks, item.generated_at_calendar_seconds, item.item_id]
      return { item, priority, keys }
    })
  return rows.sort((a, b) => {
    const at = a.keys.findIndex((key, index) => key !== b.keys[index])
    return (a.keys[at] ?? 0) < (b.keys[at] ?? 0) ? -1 : 1
  })
}

/** True for the raised work that counts as a liability of the station. */
export function isLiability({ generation_rule_id: rule }: Item): boolean {
  return rule === 'WG-06' || rule === 'WG-07'
}

export function isComplete(station: Station): boolean {
  const mayWait = (item: Item): boolean =>
    item.generation_rule_id === 'WG-06' && item.due_calendar_seconds > station.profile.horizon_seconds
  return (
    !station.outageOpen &&
    station.restrictions.every(({ active }) => !active) &&
    station.processes.every(({ status }) => status !== 'active' && status !== 'suspended') &&
    station.obligations.every(({ fulfilled }) => fulfilled) &&
    station.items.every((item) => item.status === 'closed' || mayWait(item))
  )
}
