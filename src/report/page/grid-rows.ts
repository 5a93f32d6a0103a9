import { armName } from '../../evidence/trial-id.ts'
import type { PageTask } from '../page-data.ts'
import { meanOf, type Suite, type Trial } from './run.ts'

export interface Cell {
  trials: Trial[]
  mean: number | null
  /** The task's mean in the arm's baseline or control. */
  reference: number | null
  change: number | null
}

export interface GridRow extends PageTask {
  /** By the arm's name. */
  cells: Map<string, Cell>
}

export function gridRows({ task_list, trials, arms }: Suite): GridRow[] {
  const byTask = Map.groupBy(trials, ({ task }) => task)
  const references = new Map(arms.map((arm) => [armName(arm), arm.reference]))
  return task_list.map((task, place) => {
    const byArm = Map.groupBy(byTask.get(task.id) ?? [], ({ arm }) => arm)
    const meanIn = (arm: string): number | null => meanOf(byArm.get(arm)?.map(({ reward }) => reward) ?? [])
    const cells = new Map<string, Cell>()
    for (const [arm, trials] of byArm) {
      const [mean, source] = [meanIn(arm), references.get(arm)]
      const reference = source ? ('arm' in source ? meanIn(source.arm) : (source.means[place] ?? null)) : null
      cells.set(arm, { trials, mean, reference, change: mean === null || reference === null ? null : mean - reference })
    }
    return { ...task, cells }
  })
}

/** A key is `task`, `change` for the worst of these arms, an arm's name for its mean, or `change:` and that name. */
export function sortValue({ id, cells }: GridRow, key: string, arms: string[]): string | number | null | undefined {
  if (key === 'task') return id
  if (key.startsWith('change:')) return cells.get(key.slice('change:'.length))?.change
  if (key !== 'change') return cells.get(key)?.mean
  const changes = arms.flatMap((arm) => cells.get(arm)?.change ?? [])
  return changes.length > 0 ? Math.min(...changes) : null
}
