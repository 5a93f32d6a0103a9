import { sumOf } from '../../analysis/rewards.ts'
import { isComplete, VERIFICATION_DUE } from './backlog.ts'
import { runOut } from './clock.ts'
import { JOBS } from './jobs.ts'
import type { PumpProfile } from './profile.ts'
import { HOUR, type Interval, type Item, init, type Station } from './station.ts'

const VERIFICATION = JOBS.post_maintenance_verification.seconds
const CHECK_ONWARDS = JOBS.functional_check.seconds + VERIFICATION
/** An item's own time and that of the work that has to follow it. */
const WORK_LEFT = new Map([
  ['obstruction_clearance', JOBS.obstruction_clearance.seconds + CHECK_ONWARDS],
  ['minimum_functional_check', CHECK_ONWARDS],
])

type Losses = { unserved_seconds: number; late_seconds: number; work_left_seconds: number }
export type StationScore = Losses & {
  score: number
  service: number
  timeliness: number
  progress: number
  complete: boolean
}

const idleLosses = new WeakMap<PumpProfile, Losses>()

/** Each part is the share of what doing nothing would lose that this play has saved. */
export function scoreOf(station: Station): StationScore {
  const idle = idleLosses.get(station.profile) ?? lossesOf(init(station.profile))
  idleLosses.set(station.profile, idle)
  const losses = lossesOf(station)
  const saved = (key: keyof Losses): number => (losses[key] === 0 ? 1 : Math.max(0, 1 - losses[key] / idle[key]))
  const [service, timeliness, progress] = [saved('unserved_seconds'), saved('late_seconds'), saved('work_left_seconds')]
  const complete = isComplete(station)
  const score = progress * (0.3 + 0.5 * service + 0.2 * timeliness) * (complete ? 1 : 0.5)
  return { score, service, timeliness, progress, complete, ...losses }
}

/** The formula of `scoreOf`, with a play's figures in it. */
export function explain(parts: Omit<StationScore, 'score'>): string {
  const [service, timeliness, progress] = [parts.service, parts.timeliness, parts.progress].map((part) =>
    part.toFixed(2),
  )
  const [unserved, late, left] = [parts.unserved_seconds, parts.late_seconds, parts.work_left_seconds].map((seconds) =>
    Number((seconds / HOUR).toFixed(1)),
  )
  const halved = parts.complete ? '' : ', halved since the work is not complete'
  return `The reward is progress ${progress} × (0.3 + 0.5 × service ${service} + 0.2 × timeliness ${timeliness})${halved}. \
In all, ${unserved} pump-hours of demand went unserved, work was ${late} hours late, and ${left} hours of work are left. \
Each part is the share of what doing nothing would lose that this play has saved.`
}

/** The sum of a rate over time. */
export function integrate({ intervals }: Station, rate: (interval: Interval) => number): number {
  return sumOf(intervals.map((interval) => rate(interval) * (interval.end - interval.start)))
}

export function unserved({ required, service }: Interval): number {
  return Math.max(0, required - service.length)
}

/** Measured at the horizon, so that stopping early hides nothing. */
function lossesOf(state: Station): Losses {
  const station = runOut(state)
  const items = station.items.filter(({ generation_rule_id }) => generation_rule_id !== 'WG-06')
  const open = items.filter(({ status }) => status !== 'closed')
  const unreturned = station.pumps.filter(({ pump_id, mode }) => mode === 'test_only' && checkedAt(station, pump_id))
  return {
    unserved_seconds: integrate(station, unserved),
    late_seconds: sumOf(items.map((item) => lateness(station, item))),
    work_left_seconds:
      sumOf(open.map(({ work_type }) => WORK_LEFT.get(work_type) ?? VERIFICATION)) + unreturned.length * VERIFICATION,
  }
}

function lateness(station: Station, item: Item): number {
  const done = station.processes.find((job) => job.backlog_item_id === item.item_id && job.status === 'completed')
  // The clock of a verification starts with the passed check, so that putting off the return buys nothing.
  const checked = item.item_id.startsWith('backlog-wg-04-') ? checkedAt(station, item.target_id) : undefined
  const due = checked === undefined ? item.due_calendar_seconds : checked + VERIFICATION_DUE
  return Math.max(0, (done?.due_at_calendar_seconds ?? station.profile.horizon_seconds) - due)
}

function checkedAt({ processes }: Station, pumpId: string): number | undefined {
  return processes.find(
    ({ kind, target_id, status }) => kind === 'functional_check' && target_id === pumpId && status === 'completed',
  )?.due_at_calendar_seconds
}
