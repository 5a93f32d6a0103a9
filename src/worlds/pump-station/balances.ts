import { sumOf } from '../../analysis/rewards.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { kitQuantity, poolQuantities } from './jobs.ts'
import { liabilities } from './observe.ts'
import { integrate, unserved } from './score.ts'
import { init, type Station } from './station.ts'

type Balance = JsonObject & { valid: boolean }

/** These hold for any honest play. They find defects in the rules, not bad stewardship. */
export function balances(station: Station): Record<'duty' | 'resources' | 'work' | 'liabilities', Balance> {
  const opening = init(station.profile)
  const items = ({ items }: Station): Entry[] =>
    items.map((item) => ({ id: item.item_id, open: item.status !== 'closed' }))
  const work = ledger(items(opening), items(station))
  const owed = ledger(liabilities(opening), liabilities(station))
  return {
    duty: duty(station),
    resources: resources(station),
    work: { ...work.common, generated_ids: work.added, terminal_ids: work.settled },
    liabilities: { ...owed.common, created_ids: owed.added, discharged_ids: owed.settled },
  }
}

function duty(station: Station): Balance {
  const runtime = (pumps: Station['pumps']): number => sumOf(pumps.map(({ runtime_seconds }) => runtime_seconds))
  const required = integrate(station, ({ required }) => required)
  const served = integrate(station, ({ required, service }) => Math.min(required, service.length))
  const missed = integrate(station, unserved)
  const assigned = integrate(station, ({ service }) => service.length)
  const surplus = integrate(station, ({ required, service }) => Math.max(0, service.length - required))
  const tested = integrate(station, ({ test }) => test.length)
  const growth = runtime(station.pumps) - runtime(station.profile.pumps)
  return {
    required_capacity_seconds: required,
    served_capacity_seconds: served,
    unserved_capacity_seconds: missed,
    assigned_capacity_seconds: assigned,
    surplus_capacity_seconds: surplus,
    service_runtime_seconds: assigned,
    test_runtime_seconds: tested,
    total_pump_runtime_delta_seconds: growth,
    collateral_runtime_seconds: station.collateralSeconds,
    valid:
      required === served + missed &&
      assigned === served + surplus &&
      growth === assigned + tested &&
      station.collateralSeconds === integrate(station, ({ collateral }) => Number(collateral)),
  }
}

function resources(station: Station): Balance {
  const [, free, reserved] = kitQuantity(station)
  const used = station.processes.filter(
    ({ kind, status }) => kind === 'obstruction_clearance' && status === 'completed',
  )
  const shared = poolQuantities(station).every(([, free, reserved]) => free + reserved <= 1)
  return { valid: shared && free >= 0 && free + reserved + used.length === station.profile.kit.on_hand }
}

interface Entry {
  id: string
  open: boolean
}

function ledger(opening: Entry[], closing: Entry[]): { common: Balance; added: string[]; settled: string[] } {
  const ids = (entries: Entry[]): string[] => [...new Set(entries.map(({ id }) => id))].sort()
  const [before, all] = [ids(opening), ids(closing)]
  const settled = ids(closing.filter(({ open }) => !open))
  const left = ids(closing.filter(({ open }) => open))
  const valid = before.every((id) => all.includes(id)) && settled.length + left.length === all.length
  const added = all.filter((id) => !before.includes(id))
  return { common: { opening_ids: before, closing_ids: left, valid }, added, settled }
}
