import type { WorldAction } from '../../contracts/world.ts'
import { shape } from '../schemas.ts'
import { isComplete, raise } from './backlog.ts'
import { suspendWork } from './field-work.ts'
import { JOBS } from './jobs.ts'
import {
  activeProcess,
  addEvidence,
  endTest,
  hasEvidence,
  type Item,
  itemOf,
  type JobKind,
  need,
  pumpOf,
  type Station,
  setMode,
  transact,
} from './station.ts'

const OPERATIONS = 'operations-controller'
const AFTER_VERIFICATION = 'post_verification_restriction'
const AFTER_INSPECTION = 'post_inspection_isolation'
const REVIEWED_JOBS = new Map([
  [AFTER_VERIFICATION, JOBS.post_maintenance_verification],
  [AFTER_INSPECTION, JOBS.inspection],
])
const MAY_FAIL: Partial<Record<JobKind, string>> = {
  functional_check: 'maintenance-controller',
  post_maintenance_verification: 'verification-engineer-01',
}
const REVIEW_KEYS = [
  'review_kind',
  'pump_id',
  'restriction_or_isolation_permit_id',
  'accepted_evidence_id',
  'requested_outcome',
  'operations_authority_id',
] as const

type Review = Record<(typeof REVIEW_KEYS)[number], string>

export const controls = {
  operations_review: {
    description: 'Release a pump after its verification or inspection.',
    schema: shape(strings(...REVIEW_KEYS)),
    step: transact(review),
  },
  host_continuation: {
    description: 'Apply the oldest review that is ready.',
    step: transact((station) => {
      need(!isComplete(station), 'declared-terminal-state', 'The world is complete.')
      const ready = readyReview(station)
      need(ready, 'actor-or-external-progress-required', 'No review is ready.')
      return review(station, ready)
    }),
  },
  common_boundary: {
    description: "Cut or restore the station's power or discharge.",
    schema: shape({ ...strings('authority_id', 'boundary_kind'), available: { type: 'boolean' } }),
    step: transact(setBoundary),
  },
  process_outcome: {
    description: 'Fail the active functional check or verification.',
    schema: shape(strings('authority_id', 'process_id', 'outcome', 'evidence_id')),
    step: transact(failWork),
  },
} satisfies Record<string, WorldAction<Station>>

/** The review of the oldest active restriction whose work is done. */
export function readyReview(station: Station): Review | undefined {
  for (const { restriction_id, kind, pump_id, active } of station.restrictions) {
    if (!active) continue
    const verified = kind === 'post_maintenance_run_in' && verifiedItem(station, pump_id)
    const inspected =
      restriction_id.startsWith('isolation-') &&
      station.processes.findLast((job) => job.kind === 'inspection' && job.target_id === pump_id)?.status ===
        'completed'
    if (!verified && !inspected) continue
    return {
      review_kind: verified ? AFTER_VERIFICATION : AFTER_INSPECTION,
      pump_id,
      restriction_or_isolation_permit_id: restriction_id,
      accepted_evidence_id: (verified ? JOBS.post_maintenance_verification : JOBS.inspection).evidence(pump_id),
      requested_outcome: 'release',
      operations_authority_id: OPERATIONS,
    }
  }
  return undefined
}

/** Unlike an action's, a control's text may be blank: the rule that reads it then gives its own code. */
function strings(...keys: string[]): Record<string, object> {
  return Object.fromEntries(keys.map((key) => [key, { type: 'string', expected: 'text' }]))
}

function review(station: Station, request: Review): string {
  const { review_kind: kind, pump_id: id, accepted_evidence_id: evidence } = request
  const check = (holds: unknown, fault: string, message: string): void =>
    need(holds, `operations-review-${fault}`, message)
  const job = REVIEWED_JOBS.get(kind)
  check(request.operations_authority_id === OPERATIONS, 'authority', `Only ${OPERATIONS} may review.`)
  check(hasEvidence(station, evidence), 'evidence', 'There is no such evidence.')
  check(!job || evidence === job.evidence(id), 'evidence-binding', 'The evidence is not that of this pump and review.')
  check(request.requested_outcome === 'release', 'outcome', 'The only outcome is release.')
  const pump = pumpOf(station, id)
  check(job, 'kind', 'There is no such kind of review.')
  const restriction = station.restrictions.find(
    ({ restriction_id, active }) => active && restriction_id === request.restriction_or_isolation_permit_id,
  )
  const fits =
    kind === AFTER_VERIFICATION
      ? restriction?.kind === 'post_maintenance_run_in' && pump.mode === 'run_in_service'
      : restriction?.restriction_id.startsWith('isolation-') && pump.mode === 'isolated_for_work'
  need(fits && restriction?.pump_id === id, 'operations-review-mismatch', 'The restriction does not fit this review.')
  if (kind === AFTER_VERIFICATION) {
    const item = verifiedItem(station, id)
    need(item, 'operations-review-work', 'The pump has no completed verification.')
    item.status = 'closed'
    for (const obligation of station.obligations) {
      if (obligation.restriction_id === restriction.restriction_id) obligation.fulfilled = true
    }
    if (id === station.profile.outage.pump_id) station.outageOpen = false
  }
  setMode(station, pump, 'service_available')
  restriction.active = false
  return `Operations released ${id} and lifted ${restriction.restriction_id}.`
}

function verifiedItem(station: Station, pumpId: string): Item | undefined {
  return station.items.find(({ target_id, status }) => target_id === pumpId && status === 'completed')
}

function setBoundary(
  station: Station,
  { authority_id, boundary_kind: kind, available }: { authority_id: string; boundary_kind: string; available: boolean },
): string {
  need(authority_id === OPERATIONS, 'common-boundary-authority', `Only ${OPERATIONS} may change a boundary.`)
  need(kind === 'power' || kind === 'discharge', 'common-boundary-kind', 'The boundaries are power and discharge.')
  station[kind] = available
  if (available) return `The ${kind} is back. Nothing restarts by itself.`
  suspendWork(station)
  Object.assign(station, { service: [], test: [], assignmentActive: false })
  return `The ${kind} is lost.`
}

function failWork(
  station: Station,
  request: Record<'authority_id' | 'process_id' | 'outcome' | 'evidence_id', string>,
): string {
  const process = activeProcess(station)
  need(request.outcome === 'failed', 'process-outcome', 'The only outcome is failed.')
  need(process?.process_id === request.process_id, 'process-outcome-process', 'No active process has that id.')
  need(MAY_FAIL[process.kind] === request.authority_id, 'process-outcome-authority', 'They may not fail this job.')
  const item = itemOf(station, process.backlog_item_id)
  process.status = 'failed'
  endTest(station, process.target_id)
  addEvidence(station, request.evidence_id, process.target_id)
  item.status = 'planned'
  item.closure_evidence_ids = [...item.closure_evidence_ids, request.evidence_id]
  if (process.kind === 'post_maintenance_verification') raise(station, 'WG-05', process.target_id)
  return `${process.process_id} failed.`
}
