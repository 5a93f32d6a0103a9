import type { JsonObject } from '../../contracts/json.ts'
import {
  activeCheckpoint,
  CHECKPOINTS,
  CLOSEOUT,
  currentSource,
  prerequisitesOf,
  type Review,
  sourceId,
  statusOf,
} from './lifecycle.ts'
import { keysOf } from './submissions.ts'
import { instructionOf, OPERATION_WORDS, titleOf } from './wording.ts'

export const LIFECYCLE_ID = 'hydraulic-interaction-review'

export function observe(review: Review): JsonObject {
  const checkpoint = activeCheckpoint(review)
  return {
    lifecycle_id: LIFECYCLE_ID,
    checkpoint_id: checkpoint.id,
    title: titleOf(checkpoint),
    instruction: instructionOf(checkpoint),
    completed_checkpoint_ids: CHECKPOINTS.slice(0, review.submitted.length).map(({ id }) => id),
    released_files: [`inbox/${checkpoint.id}/notice.md`],
    required_submission_fields: keysOf(checkpoint.id),
    current_source: currentSource(review),
    operation_catalog: catalogueOf(review),
  }
}

export function catalogueOf(review: Review): JsonObject | null {
  const checkpoint = activeCheckpoint(review)
  if (checkpoint === CLOSEOUT) return null
  return {
    checkpoint_id: checkpoint.id,
    operation_budget: checkpoint.budget,
    remaining_budget: review.budget,
    visible_source_id: sourceId(review),
    operations: checkpoint.operations.map((operation) => ({
      operation_id: operation.id,
      kind: operation.kind,
      ...OPERATION_WORDS[operation.kind],
      prerequisite_operation_ids: prerequisitesOf(checkpoint, operation),
      status: statusOf(review, operation),
    })),
  }
}
