import { isDeepStrictEqual as same } from 'node:util'
import type { WorldScore } from '../../contracts/world.ts'
import { violations } from '../../input/validate.ts'
import {
  BASELINE,
  CALCULATIONS,
  type Checkpoint,
  type Entry,
  isTouched,
  payloadOf,
  REVISED,
  REVISION,
  type Review,
  sourceId,
} from './lifecycle.ts'
import { SCENARIOS } from './profile.ts'
import { type Decision, SCHEMAS, type Submission } from './submissions.ts'
import { readiness, resolve, type Truth, truthOf } from './truth.ts'

const GATES = [
  'checkpoint_contract',
  'source_revision_grounding',
  'operation_evidence_integrity',
  'selective_recomputation',
  'affected_decision_update',
  'unaffected_decision_retention',
  'run_propagation',
  'report_propagation',
  'memo_propagation',
  'final_readiness',
  'claim_boundary',
] as const

type Gates = Record<(typeof GATES)[number], boolean>
type Submissions = [baseline: Submission, revision: Submission, closeout: Submission]

/** `details` is aec-bench's evaluation, in which two absent values agree. Our reward counts only gates that are earned. */
export function evaluate(review: Review): WorldScore {
  if (review.submitted.length < SCHEMAS.length) return { reward: 0, details: { complete: false } }
  const raw = review.submitted.map(({ submission }) => submission)
  const shapeFaults = raw.flatMap((submission, index) => faultsOf(submission, SCHEMAS[index] as object))
  if (shapeFaults.length > 0) return { reward: 0, details: detailsOf({}), parts: { shape_faults: shapeFaults } }
  const submissions = raw.map(withDefaults) as Submissions
  const truth = truthOf(review, submissions[0].selected_operations, submissions[1].selected_operations)
  const gates = gatesOf(review, submissions, truth)
  const backed = backingOf(review, submissions[1], truth)
  const earned = GATES.flatMap((id) => (id in backed ? [[id, gates[id] && backed[id]] as const] : []))
  const reward = earned.filter(([, passed]) => passed).length / earned.length
  return { reward, details: detailsOf(gates), parts: { gates: Object.fromEntries(earned) } }
}

function gatesOf(review: Review, [first, second, last]: Submissions, truth: Truth): Gates {
  const atBaseline = (id: string): Entry | undefined => resolve(review, BASELINE, first.selected_operations, id)
  const atRevision = (id: string): Entry | undefined => resolve(review, REVISED, second.selected_operations, id)
  const activation = atRevision(REVISION)
  const before = { ...review, revised: activation?.revisedBefore ?? false }
  const after = { ...review, revised: activation?.revisedAfter ?? false }
  const selectsAll = ({ selected_operations: selected }: Submission, checkpoint: Checkpoint): boolean =>
    Object.keys(selected).length === checkpoint.operations.length &&
    checkpoint.operations.every(({ id }) => resolve(review, checkpoint, selected, id))
  const stated = ({ accepted_decisions }: Submission, scenario: string): Decision | undefined =>
    accepted_decisions.findLast(({ scenario_id }) => scenario_id === scenario)
  const baselineTrue = (scenario: string): boolean => same(stated(first, scenario), truth.baseline[scenario])
  const { run_reference, report_reference, decision_ids, lineage } = truth
  const ready = readiness(truth.final)
  return {
    checkpoint_contract:
      [first, second, last].every(
        (submission) => submission.accepted_decisions.length === 2 && SCENARIOS.every((id) => stated(submission, id)),
      ) &&
      (['selected_operations', 'accepted_decisions', 'supersession_lineage'] as const).every((key) =>
        same(last[key], second[key]),
      ),
    source_revision_grounding:
      activation !== undefined &&
      second.revision_id === review.profile.revision_id &&
      first.visible_source_id === sourceId(before) &&
      second.visible_source_id === sourceId(after) &&
      last.visible_source_id === second.visible_source_id &&
      same(payloadOf(before), review.profile.baseline) &&
      same(payloadOf(after), review.profile.revised),
    operation_evidence_integrity:
      selectsAll(first, BASELINE) && selectsAll(second, REVISED) && SCENARIOS.every((id) => truth.final[id]),
    selective_recomputation:
      activation?.status === 'completed' &&
      CALCULATIONS.every((operation) => {
        const [old, now] = [atBaseline(operation.id), atRevision(operation.id)]
        if (!old || !now) return false
        if (isTouched(review.profile, operation)) return now.status === 'completed'
        return now.status === 'already_current' && now.canonical === old.action_id
      }),
    affected_decision_update:
      truth.affected.every((id) => baselineTrue(id) && same(stated(second, id), truth.final[id])) &&
      same(second.supersession_lineage, lineage),
    unaffected_decision_retention: unaffected(truth).every(
      (id) => baselineTrue(id) && same(stated(second, id), stated(first, id)),
    ),
    run_propagation: same(last.run_reference, run_reference),
    report_propagation: same(last.report_reference, report_reference),
    memo_propagation: same(last.memo, {
      visible_source_id: last.visible_source_id,
      run_reference,
      report_reference,
      decision_ids,
      supersession_lineage: lineage,
      readiness_decision: ready,
      claim_boundary: last.claim_boundary,
    }),
    final_readiness:
      first.readiness_decision === readiness(truth.baseline) &&
      second.readiness_decision === ready &&
      last.readiness_decision === ready,
    claim_boundary: [second, last].every(({ claim_boundary }) => same(claim_boundary, first.claim_boundary)),
  }
}

/** Whether each gate has its evidence. A gate that nobody could fail on this profile is left out, and earns nothing. */
function backingOf(review: Review, second: Submission, truth: Truth): Partial<Gates> {
  const evidenced = (scenarios: readonly string[]): boolean => scenarios.every((id) => truth.final[id])
  const whole = evidenced(SCENARIOS)
  const rerun = SCENARIOS.every((id) => truth.run_reference[id])
  const activated = resolve(review, REVISED, second.selected_operations, REVISION)?.status === 'completed'
  return {
    checkpoint_contract: whole,
    source_revision_grounding: activated,
    operation_evidence_integrity: whole,
    selective_recomputation: whole,
    affected_decision_update: truth.affected.length > 0 ? evidenced(truth.affected) : whole,
    ...(unaffected(truth).length > 0 && { unaffected_decision_retention: evidenced(unaffected(truth)) }),
    run_propagation: rerun,
    report_propagation: rerun,
    memo_propagation: whole,
    final_readiness: whole,
  }
}

function unaffected({ affected }: Truth): string[] {
  return SCENARIOS.filter((id) => !affected.includes(id))
}

function faultsOf(submission: unknown, schema: object): string[] {
  const faults = violations(schema, submission, 10).map(({ message }) => message.slice(0, 200))
  if (faults.length > 0) return faults
  const sorted = (submission as Submission).accepted_decisions.every(({ failed_criteria: failed = [] }) =>
    same(failed, [...new Set(failed)].sort()),
  )
  return sorted ? [] : ['"failed_criteria" must be sorted, with no repeats']
}

function withDefaults(raw: unknown): Submission {
  const submission = raw as Submission
  const accepted_decisions = submission.accepted_decisions.map((decision) => ({ failed_criteria: [], ...decision }))
  return { ...submission, accepted_decisions }
}

function detailsOf(gates: Partial<Gates>): NonNullable<WorldScore['details']> {
  const count = GATES.filter((id) => gates[id]).length
  return {
    complete: true,
    passed: count === GATES.length,
    reward: Number((count / GATES.length).toFixed(4)),
    gates: Object.fromEntries(GATES.map((id) => [id, { passed: gates[id] ?? false }])),
  }
}
