import type { ActionCall } from '../../contracts/world.ts'
import { activeCheckpoint, BASELINE, type Checkpoint, REVISED, type Review, revisionOf, sourceId } from './lifecycle.ts'
import { CLAIM_BOUNDARY, keysOf } from './submissions.ts'
import { readiness, type Selection, truthOf } from './truth.ts'

/** Calls each operation once, in the catalogue's order, and submits what that evidence supports. */
export function policy(review: Review): ActionCall {
  const checkpoint = activeCheckpoint(review)
  const visible_source_id = sourceId(review)
  const selected = selectionAt(review, checkpoint === BASELINE ? BASELINE : REVISED)
  const next = checkpoint.operations.find(({ id }) => !selected[id])
  if (next) {
    const reason = 'The review needs its result.'
    return { action: 'execute_operation', arguments: { operation_id: next.id, visible_source_id, reason } }
  }
  const truth = truthOf(review, selectionAt(review, BASELINE), selectionAt(review, REVISED))
  const decisions = checkpoint === BASELINE ? truth.baseline : truth.final
  const shared = {
    visible_source_id,
    run_reference: truth.run_reference,
    report_reference: truth.report_reference,
    supersession_lineage: truth.lineage,
    readiness_decision: readiness(decisions),
    claim_boundary: CLAIM_BOUNDARY,
  }
  const fields: Record<string, unknown> = {
    ...shared,
    checkpoint_id: checkpoint.id,
    revision_id: revisionOf(review),
    selected_operations: selected,
    accepted_decisions: Object.values(decisions),
    memo: { ...shared, decision_ids: truth.decision_ids },
  }
  const submission = Object.fromEntries(keysOf(checkpoint.id).map((key) => [key, fields[key]]))
  return { action: 'submit_checkpoint', arguments: { submission } }
}

function selectionAt({ log }: Review, { id }: Checkpoint): Selection {
  const selection: Selection = {}
  for (const { checkpoint_id, status, operation_id, action_id } of log) {
    if (checkpoint_id === id && status !== 'rejected') selection[operation_id] ??= action_id
  }
  return selection
}
