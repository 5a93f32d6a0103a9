import type { JsonObject } from '../../contracts/json.ts'
import type { StepOutcome } from '../../contracts/world.ts'
import { activeCheckpoint, CHECKPOINTS, currentSource, type Review } from './lifecycle.ts'
import { catalogueOf } from './observe.ts'
import { instructionOf, noticeOf } from './wording.ts'

export function listFiles(review: Review, { path: given = '.' }: { path?: string }): StepOutcome<Review> {
  const path = tidy(given)
  const prefix = path === '.' ? '' : `${path}/`
  const below = path === null ? [] : [...treeOf(review).keys()].filter((file) => file.startsWith(prefix))
  if (below.length === 0) return { rejected: 'lifecycle-rejected', message: 'The review has no such folder.' }
  const entries = [...new Set(below.map((file) => file.slice(prefix.length).split('/')[0]))].sort()
  return { state: review, result: { path, entries } }
}

/** A JSON file is given as its value, and any other as text. */
export function readFile(review: Review, { path: given }: { path: string }): StepOutcome<Review> {
  const path = tidy(given)
  const content = path === null ? undefined : treeOf(review).get(path)
  if (content === undefined) return { rejected: 'lifecycle-rejected', message: 'The review has no such file.' }
  return { state: review, result: { path, content } }
}

function treeOf(review: Review): Map<string, JsonObject | string> {
  const tree = new Map(review.products.flatMap(({ files }) => Object.entries(files)))
  tree.set('instruction.md', instructionOf(activeCheckpoint(review)))
  tree.set('operations/current-source.json', currentSource(review))
  for (const [index, checkpoint] of CHECKPOINTS.slice(0, review.submitted.length + 1).entries()) {
    const done = review.submitted[index]
    const catalogue = done ? done.catalogue : catalogueOf(review)
    tree.set(`checkpoints/${checkpoint.id}/instruction.md`, instructionOf(checkpoint))
    tree.set(`inbox/${checkpoint.id}/notice.md`, noticeOf(checkpoint, review.profile.revision_id))
    if (catalogue) tree.set(`checkpoints/${checkpoint.id}/operations.json`, catalogue)
    if (done) tree.set(`submissions/${checkpoint.id}.json`, done.submission)
  }
  return tree
}

/** Paths are only ever looked up in the tree, so one with ".." or a backslash simply names nothing. */
function tidy(path: string): string | null {
  const segments = path.split('/').filter((segment) => segment !== '' && segment !== '.')
  return path.startsWith('/') ? null : segments.join('/') || '.'
}
