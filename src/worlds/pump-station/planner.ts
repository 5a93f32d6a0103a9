import type { JsonObject } from '../../contracts/json.ts'
import type { ActionCall, WorldAction } from '../../contracts/world.ts'
import { actions } from './actions.ts'
import { isComplete } from './backlog.ts'
import { controls, readyReview } from './controls.ts'
import { JOBS, openingInspection } from './jobs.ts'
import { type StationScore, scoreOf } from './score.ts'
import { activeProcess, canRun, hasEvidence, type Item, type Station, spanAt } from './station.ts'

/** Bounds the search on a user's profile with a long timetable. The shipped ones need a small part of it. */
const MAX_BRANCHES = 20_000

interface Branch {
  station: Station
  /** The actor's calls up to the first review, which are all that one session plays. */
  calls: ActionCall[]
  reviewed: boolean
}

export type Plan = { calls: ActionCall[]; outcome: StationScore }

/**
 * The best order of work, by depth-first search over the real rules. The only choice is which job to start, if any:
 * returns and reviews are never worth putting off, and the duty follows from the job.
 */
export function plan(station: Station): Plan {
  let best: Plan = { calls: [], outcome: scoreOf(station) }
  let branches = 0
  const explore = (from: Branch, declined: string[]): void => {
    const branch = settle(from)
    const done = isComplete(branch.station) || branches++ > MAX_BRANCHES
    const offered = done ? [] : startableJobs(branch, declined)
    for (const { started } of offered) explore(started, [])
    const later = done ? null : runOn(branch)
    // A job that could start now is not tried again until another has run: it would only be the same plan, later.
    if (later) explore(later, [...declined, ...offered.map(({ id }) => id)])
    else {
      const outcome = scoreOf(branch.station)
      if (outcome.score > best.outcome.score) best = { calls: branch.calls, outcome }
    }
  }
  explore({ station, calls: [], reviewed: false }, [])
  return best
}

/** A peak cannot start a second pump beside one under test, so that pump is left out until the test is over. */
function runOn(branch: Branch): Branch | null {
  const later = take(branch, 'continue_operation')
  if (later || branch.station.test.length === 0) return later
  const alone = take(branch, 'request_duty_assignment', { ordered_pump_ids: branch.station.service })
  return alone && take(alone, 'continue_operation')
}

function settle(from: Branch): Branch {
  let branch = from
  while (readyReview(branch.station)) {
    const station = controls.host_continuation.step(branch.station, {}).state
    if (!station) break
    branch = { station, calls: branch.calls, reviewed: true }
  }
  if (isComplete(branch.station)) return branch
  for (const { pump_id, mode } of branch.station.pumps) {
    const functional_check_evidence_id = JOBS.functional_check.evidence(pump_id)
    if (mode !== 'test_only' || !hasEvidence(branch.station, functional_check_evidence_id)) continue
    branch = take(branch, 'request_provisional_return', { pump_id, functional_check_evidence_id }) ?? branch
  }
  return activeProcess(branch.station) ? branch : assign(branch, null)
}

function startableJobs(branch: Branch, declined: string[]): { id: string; started: Branch }[] {
  const { station } = branch
  const window = spanAt(station.profile.work_windows, station.now)
  if (!window || activeProcess(station)) return []
  return station.items.flatMap((item) => {
    const started = item.status === 'planned' && !declined.includes(item.item_id) && start(branch, item, window.end)
    return started ? { id: item.item_id, started } : []
  })
}

function start(branch: Branch, { item_id, work_type, target_id }: Item, closing: number): Branch | null {
  const job = Object.values(JOBS).find(({ workTypes }) => workTypes.includes(work_type))
  if (!job || branch.station.now + job.seconds >= closing) return null
  return take(assign(branch, target_id), job.action, {
    pump_id: target_id,
    backlog_item_id: item_id,
    ...(job === JOBS.obstruction_clearance && { inspection_evidence_id: openingInspection(target_id) }),
  })
}

/** Two pumps where possible, so that the peak is served without another call; the covering pump last, to spare it. */
function assign(branch: Branch, spared: string | null): Branch {
  const { station } = branch
  const covers = (id: string): number => Number(id === station.profile.outage.covering_pump_id)
  const able = station.pumps.flatMap((pump) => (pump.pump_id !== spared && canRun(station, pump) ? pump.pump_id : []))
  const ordered_pump_ids = able.sort((a, b) => covers(a) - covers(b)).slice(0, 2)
  const same = station.assignmentActive && ordered_pump_ids.join() === station.assignment.join()
  return (able.length > 0 && !same && take(branch, 'request_duty_assignment', { ordered_pump_ids })) || branch
}

function take({ station, calls, reviewed }: Branch, action: string, args: JsonObject = {}): Branch | null {
  const next = (actions as Record<string, WorldAction<Station>>)[action]?.step(station, args).state
  if (!next) return null
  const call = { action, arguments: { reason: 'It is the next step of the plan.', ...args } }
  return { station: next, calls: reviewed ? calls : [...calls, call], reviewed }
}
