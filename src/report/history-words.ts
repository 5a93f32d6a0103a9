import type { HistoryRun, SuiteChanges } from '../contracts/history.ts'
import { listSome, plural } from '../text/format.ts'

/** With more arms, a table of runs names them by their numbers in the chart. */
export const MAX_NAMED_ARMS = 3

export function formatCommit(git: HistoryRun['git']): string {
  return git ? `${git.revision.slice(0, 7)}${git.dirty ? ' with changes' : ''}` : '-'
}

/** The changes after which scores are no longer comparable with earlier ones. Empty if there are none. */
export function suiteChangesText({ tasks_added, tasks_removed, tasks_changed, graders_changed }: SuiteChanges): string {
  const parts = [
    tasks_added > 0 && `${plural(tasks_added, 'task')} added`,
    tasks_removed > 0 && `${plural(tasks_removed, 'task')} removed`,
    tasks_changed > 0 && `${plural(tasks_changed, 'task')} changed`,
    graders_changed > 0 && `the grader of ${plural(graders_changed, 'task')} changed`,
  ]
  return parts.filter(Boolean).join(', ')
}

export function runNotes({ changes, partial, gate }: HistoryRun): string {
  const { arms_changed } = changes
  const notes = [
    suiteChangesText(changes),
    arms_changed.length > 0 && `changed: ${listSome(arms_changed)}`,
    partial,
    gate && gate !== 'pass' && `gate: ${gate}`,
  ]
  return notes.filter(Boolean).join('; ')
}
