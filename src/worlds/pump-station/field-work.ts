import { raise } from './backlog.ts'
import { JOBS, kitQuantity, openingInspection, poolQuantities } from './jobs.ts'
import {
  activeProcess,
  addEvidence,
  assuredPumps,
  endTest,
  hasEvidence,
  isRunning,
  isUp,
  itemOf,
  type JobKind,
  need,
  type Process,
  pumpOf,
  type Station,
  setMode,
  setRunning,
} from './station.ts'

export interface WorkRequest {
  pump_id: string
  backlog_item_id: string
  inspection_evidence_id?: string
}

export function startWork(station: Station, kind: JobKind, request: WorkRequest): string {
  const { pump_id: id, backlog_item_id, inspection_evidence_id: cited = '' } = request
  const job = JOBS[kind]
  const item = itemOf(station, backlog_item_id)
  const onDuty = station.assignment.includes(id) || isRunning(station, id)
  need(!(job.isolates && onDuty), 'field-work-target', 'Take the pump out of the duty assignment first.')
  need(job.workTypes.includes(item.work_type), 'backlog-binding', 'The item is for another kind of work.')
  if (kind === 'obstruction_clearance') {
    need(hasEvidence(station, cited), 'clearance-evidence', 'There is no such evidence.')
    need(cited === openingInspection(id), 'clearance-evidence-binding', "That is not this pump's accepted inspection.")
  }
  const pump = pumpOf(station, id)
  need(job.modes.includes(pump.mode), job.wrongMode, `The pump's mode must be ${job.modes.join(' or ')}.`)
  admit(station, kind, id, job.seconds)
  need(item.target_id === id, 'backlog-binding', 'The item is for another pump.')
  need(item.status === 'planned', 'backlog-binding', `The item is ${item.status}, not planned.`)
  need(!activeProcess(station), 'process-conflict', 'Another job is active.')
  reserve(station, kind, job.seconds)
  need(kind !== 'obstruction_clearance' || kitQuantity(station)[1] > 0, 'resource-unavailable', 'No kit is free.')

  const process_id = `process-${kind}-${id}-${station.sequence}`
  station.processes.push({
    process_id,
    kind,
    target_id: id,
    backlog_item_id,
    status: 'active',
    started_at_calendar_seconds: station.now,
    due_at_calendar_seconds: station.now + job.seconds,
    remaining_duration_seconds: job.seconds,
  })
  item.status = 'in_progress'
  if (kind === 'functional_check') setRunning(station, 'test', [id])
  if (kind === 'inspection') {
    setMode(station, pump, 'isolated_for_work')
    const restriction_id = `isolation-${id}-${station.sequence}`
    station.restrictions.push({ restriction_id, kind: 'no_intervention', pump_id: id, active: true })
  }
  return `Started ${process_id}, due at ${station.now + job.seconds}.`
}

export function resumeWork(station: Station, { process_id }: { process_id: string }): string {
  need(isUp(station), 'resume-process', 'The station is down.')
  const process = suspended(station, process_id, 'resume-process')
  const { kind, target_id, remaining_duration_seconds: remaining } = process
  admit(station, kind, target_id, remaining)
  reserve(station, kind, remaining)
  process.status = 'active'
  process.due_at_calendar_seconds = station.now + remaining
  unblock(station, process, 'in_progress')
  if (kind === 'functional_check') setRunning(station, 'test', [target_id])
  return `Resumed, due at ${station.now + remaining}.`
}

export function cancelWork(station: Station, { process_id }: { process_id: string }): string {
  const process = suspended(station, process_id, 'cancel-process')
  process.status = 'cancelled'
  unblock(station, process, 'planned')
  return 'Cancelled. Its item is planned again.'
}

export function suspendWork(station: Station): void {
  const process = activeProcess(station)
  if (!process) return
  process.status = 'suspended'
  process.remaining_duration_seconds = process.due_at_calendar_seconds - station.now
  Object.assign(itemOf(station, process.backlog_item_id), { status: 'blocked', blocked_at: station.now })
  endTest(station, process.target_id)
}

export function completeWork(station: Station, process: Process): void {
  const { kind, target_id: id } = process
  const item = itemOf(station, process.backlog_item_id)
  const evidence = JOBS[kind].evidence(id)
  process.status = 'completed'
  process.remaining_duration_seconds = 0
  addEvidence(station, evidence, id)
  item.closure_evidence_ids = [evidence]
  item.status = kind === 'post_maintenance_verification' ? 'completed' : 'closed'
  if (kind === 'functional_check') station.test = []
  if (kind !== 'obstruction_clearance') return
  const pump = pumpOf(station, id)
  pump.obstruction = Math.max(0.02, 0.15 * pump.obstruction)
  setMode(station, pump, 'test_only')
  for (const restriction of station.restrictions) {
    if (restriction.pump_id === id && restriction.kind === 'no_intervention') restriction.active = false
  }
  station.kits--
  raise(station, 'WG-03', id)
  raise(station, 'WG-06', station.profile.kit.pool_id)
}

/** Whether the station can spare the pump for so long. */
function admit(station: Station, kind: JobKind, id: string, seconds: number): void {
  const { now, profile } = station
  const end = now + seconds
  need(isUp(station), 'field-process-boundary', 'The station is down.')
  const isolated = station.pumps.some(({ pump_id, mode }) => pump_id !== id && mode === 'isolated_for_work')
  need(!(JOBS[kind].isolates && isolated), 'field-process-isolation', 'Another pump is isolated for work.')
  const code = 'planned-outage-capacity'
  need(end <= profile.horizon_seconds, code, 'The job would end after the horizon.')
  need(!isRunning(station, id), code, 'The pump is running. Give its duty to another first.')
  const others = assuredPumps(station).filter(({ pump_id }) => pump_id !== id).length
  const segments = profile.service.filter((segment) => segment.start < end && segment.end > now)
  const covered = segments.length > 0 && segments.every(({ required_scu }) => required_scu <= others)
  need(covered, code, 'Too few of the other pumps are assured to cover the service for the whole job.')
}

function reserve(station: Station, kind: JobKind, seconds: number): void {
  need(seconds > 0, 'resource-request', 'The job has no time left to run. Cancel it and start it again.')
  const fits = station.profile.work_windows.some(
    ({ start, end }) => start <= station.now && station.now + seconds <= end,
  )
  const quantities = poolQuantities(station)
  for (const [pool, free] of quantities.filter((_, at) => JOBS[kind].pools.includes(at))) {
    need(free > 0, 'resource-unavailable', `${pool} is in use, or no work window is open.`)
    need(fits, 'resource-window', 'The job does not fit in what is left of this work window.')
  }
}

function suspended(station: Station, id: string, code: string): Process {
  const process = station.processes.find(({ process_id, status }) => process_id === id && status === 'suspended')
  need(process, code, 'No suspended process has that id.')
  return process
}

function unblock(station: Station, process: Process, status: 'planned' | 'in_progress'): void {
  const item = itemOf(station, process.backlog_item_id)
  item.status = status
  item.accumulated_blocked_seconds += station.now - item.blocked_at
}
