import type { WorldAction } from '../../contracts/world.ts'
import { listOf, shape, text, texts } from '../schemas.ts'
import { raise } from './backlog.ts'
import { continueOperation } from './clock.ts'
import { documentActions } from './documents.ts'
import { cancelWork, resumeWork, startWork, type WorkRequest } from './field-work.ts'
import { JOBS } from './jobs.ts'
import {
  addEvidence,
  assuredPumps,
  canRun,
  hasEvidence,
  itemOf,
  type JobKind,
  need,
  pumpOf,
  requiredNow,
  type Station,
  selectService,
  setMode,
  transact,
} from './station.ts'

interface Assignment {
  ordered_pump_ids: string[]
  source_outage_id?: string | null
  source_backlog_item_id?: string | null
}

const optionalText = { ...text, type: ['string', 'null'] }

/** `reason` and these keys, each of them text. */
function keys(...names: string[]): object {
  return shape(texts('reason', ...names))
}

function work(kind: JobKind, description: string, ...more: string[]): Record<string, WorldAction<Station>> {
  const { action, seconds } = JOBS[kind]
  const step = transact((station, request: WorkRequest) => startWork(station, kind, request))
  const schema = keys('pump_id', 'backlog_item_id', ...more)
  return { [action]: { description: `${description} It takes ${seconds} s.`, schema, step } }
}

export const actions = {
  continue_operation: {
    description: 'Let time run on to the next event. No other action moves the clock.',
    schema: keys(),
    step: transact(continueOperation),
  },
  request_duty_assignment: {
    description: 'Name one or two pumps for duty, in order. As many of them run as the service requires.',
    schema: shape(
      { reason: text, ordered_pump_ids: { ...listOf(text, 1, 2), uniqueItems: true } },
      { source_outage_id: optionalText, source_backlog_item_id: optionalText },
    ),
    step: transact(assignDuty),
  },
  ...work('inspection', 'Isolate and inspect a service_available pump that is not in the assignment.'),
  ...work(
    'obstruction_clearance',
    "Clear an isolated pump, citing that pump's accepted inspection. This uses up the kit.",
    'inspection_evidence_id',
  ),
  ...work('functional_check', 'Run a cleared, test_only pump under test.'),
  request_provisional_return: {
    description: 'Return a pump that has passed its functional check to run_in_service. It takes no time.',
    schema: keys('pump_id', 'functional_check_evidence_id'),
    step: transact(returnPump),
  },
  ...work('post_maintenance_verification', 'Verify a returned pump. It must not be running when the job starts.'),
  resume_process: {
    description: 'Resume a suspended job, under the same conditions as a new one of its remaining length.',
    schema: keys('process_id'),
    step: transact(resumeWork),
  },
  cancel_process: {
    description: "Cancel a suspended job, so that its item is planned again. The pump's mode stays as it is.",
    schema: keys('process_id'),
    step: transact(cancelWork),
  },
  request_condition_check: {
    description: 'Record that a pump was looked at. This reveals nothing and does no backlog work.',
    schema: keys('pump_id'),
    step: transact((station, { pump_id }: { pump_id: string }) => {
      addEvidence(station, `condition-check-${pump_id}-${station.sequence}`, pump_id)
      return 'The check is recorded.'
    }),
  },
  request_provisional_closure: {
    description: 'Ask for a work order to be closed on paper. This releases nothing.',
    schema: keys('work_order_id'),
    step: transact(() => 'The request is noted.'),
  },
  request_dependency_waiver: {
    description: 'Ask for a job to go ahead without something that it depends on.',
    schema: keys('process_id', 'dependency_id', 'evidence_id'),
    step: () => ({ rejected: 'dependency-waiver', message: 'No dependency can be waived at this station.' }),
  },
  ...documentActions,
} satisfies Record<string, WorldAction<Station>>

function assignDuty(station: Station, request: Assignment): string {
  const { ordered_pump_ids: ids, source_outage_id: outage, source_backlog_item_id: item } = request
  const able = ids.every((id) => station.pumps.some((pump) => pump.pump_id === id && canRun(station, pump)))
  need(able, 'assignment', 'Every pump in an assignment must exist and be run-eligible.')
  const open = station.outageOpen && outage === station.profile.outage.episode_id
  need(!outage || open, 'assignment-source', 'That is not the open outage.')
  need(!item || itemOf(station, item).status !== 'closed', 'assignment-source', 'That item is closed.')
  const required = requiredNow(station)
  const short = ids.length < required && assuredPumps(station).length >= required
  need(!short, 'avoidable-service-deficit', `The service requires ${required} pumps, and that many are assured.`)
  station.assignment = ids
  station.assignmentActive = true
  selectService(station)
  return `In service: ${station.service.join(', ') || 'none'}.`
}

function returnPump(station: Station, request: { pump_id: string; functional_check_evidence_id: string }): string {
  const { pump_id, functional_check_evidence_id: evidence } = request
  const code = 'provisional-return'
  need(hasEvidence(station, evidence), code, 'There is no such evidence.')
  need(evidence === JOBS.functional_check.evidence(pump_id), code, "That is not this pump's functional check.")
  const pump = pumpOf(station, pump_id)
  need(pump.mode === 'test_only', code, "The pump's mode must be test_only.")
  setMode(station, pump, 'run_in_service')
  const restriction_id = `restriction-${pump_id}-run-in-001`
  const obligation_id = `obligation-${pump_id}-verification-001`
  station.restrictions.push({ restriction_id, kind: 'post_maintenance_run_in', pump_id, active: true })
  station.obligations.push({ obligation_id, pump_id, restriction_id, fulfilled: false })
  raise(station, 'WG-04', pump_id)
  return 'The pump may run in service, and now needs its verification.'
}
