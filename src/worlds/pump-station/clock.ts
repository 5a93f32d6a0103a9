import { isCollateralDuty, raise, runtimeSlack, URGENT_SLACKS } from './backlog.ts'
import { completeWork, suspendWork } from './field-work.ts'
import {
  activeProcess,
  copy,
  HOUR,
  isRunning,
  limitRunning,
  need,
  requiredNow,
  type Station,
  selectService,
} from './station.ts'

const COLLATERAL_LIMIT = 8 * HOUR

export function continueOperation(station: Station): string {
  const time = nextStop(station)
  need(time < station.profile.horizon_seconds, 'no-next-event', 'Nothing more happens before the horizon.')
  advance(station, time)
  // A test that ends at this very second still counts against a peak that begins.
  limitRunning(station)
  completeDueWork(station)
  return `The clock is at ${time}.`
}

/** The station as it would stand at the horizon if nobody touched it again. */
export function runOut(state: Station): Station {
  const station = copy(state)
  const horizon = station.profile.horizon_seconds
  for (let time = nextStop(station); time < horizon; time = nextStop(station)) {
    advance(station, time)
    completeDueWork(station)
  }
  accrue(station, horizon)
  return station
}

function nextStop(station: Station): number {
  const { profile, now } = station
  const times = [...profile.wake_times, activeProcess(station)?.due_at_calendar_seconds ?? now]
  for (const { start, end } of [...profile.service, ...profile.work_windows]) times.push(start, end)
  for (const item of station.items) {
    const { seconds, falling } = runtimeSlack(station, item)
    if (!falling || item.status === 'completed' || item.status === 'closed') continue
    times.push(...[0, ...URGENT_SLACKS].map((slack) => now + seconds - slack))
  }
  return Math.min(...times.filter((time) => time > now))
}

function advance(station: Station, time: number): void {
  const { profile } = station
  accrue(station, time)
  const raised = station.items.some(({ generation_rule_id }) => generation_rule_id === 'WG-07')
  if (station.collateralSeconds >= COLLATERAL_LIMIT && !raised) raise(station, 'WG-07', profile.outage.covering_pump_id)
  // The window closes first, so that a job due at that very second is lost.
  if (profile.work_windows.some(({ end }) => end === time)) suspendWork(station)
  if (profile.service.some(({ start }) => start === time)) selectService(station)
}

function completeDueWork(station: Station): void {
  const process = activeProcess(station)
  if (process?.due_at_calendar_seconds === station.now) completeWork(station, process)
}

function accrue(station: Station, time: number): void {
  const { wear } = station.profile
  const seconds = time - station.now
  for (const pump of station.pumps) {
    const run = isRunning(station, pump.pump_id) ? seconds : 0
    const start = station.pendingStarts.includes(pump.pump_id) ? 1 : 0
    pump.runtime_seconds += run
    pump.completed_starts += start
    pump.obstruction = Math.min(
      1,
      pump.obstruction + wear.obstruction_per_second * run + wear.obstruction_per_start * start,
    )
    pump.clearance_loss = Math.min(1, pump.clearance_loss + wear.clearance_loss_per_second * run)
  }
  const collateral = isCollateralDuty(station)
  const process = activeProcess(station)
  const interval = {
    start: station.now,
    end: time,
    required: requiredNow(station),
    service: [...station.service],
    test: [...station.test],
    collateral,
    job: process ? { kind: process.kind, pump_id: process.target_id } : null,
  }
  station.intervals = [...station.intervals, interval]
  station.pendingStarts = []
  if (collateral) station.collateralSeconds += seconds
  station.now = time
}
