import type { ArmSummary } from '../contracts/summary.ts'
import { armName } from '../evidence/trial-id.ts'
import { formatEstimate, formatMetric, formatReward, listSome, plural } from '../text/format.ts'
import type { Block } from './blocks.ts'
import { type Breakdown, metricBreakdown, tagBreakdowns } from './breakdown.ts'

/** How much of a breakdown a text has room for. */
export interface Room {
  tags: number
  rows: number
  /** The columns of one table. Further arms get another. */
  arms: number
}

export const TERMINAL_ROOM: Room = { tags: 3, rows: 8, arms: 4 }
export const MARKDOWN_ROOM: Room = { tags: 6, rows: 20, arms: 6 }

const MAX_NAME_LENGTH = 60

export function breakdownBlocks(arms: ArmSummary[], room: Room): Block[] {
  const tags = tagBreakdowns(arms, room.rows)
  const shown = [metricBreakdown(arms, room.rows) ?? [], tags.slice(0, room.tags)].flat()
  const unlisted = tags.slice(room.tags).map(({ tag }) => `the tag ${tag}`)
  const rest = shown.flatMap(({ tag, more }) =>
    more === 0 ? [] : tag === null ? plural(more, 'more metric') : `${plural(more, 'more value')} of ${tag}`,
  )
  const left = [...rest, ...unlisted]
  return [
    ...shown.flatMap((breakdown) => tablesOf(breakdown, arms.map(armName), room.arms)),
    { lines: left.length > 0 ? [`Also in summary.json: ${listSome(left)}.`] : [] },
  ]
}

function tablesOf({ tag, rows }: Breakdown, arms: string[], width: number): Block[] {
  const format = tag === null ? formatMetric : formatReward
  return Array.from({ length: Math.ceil(arms.length / width) }, (_, index) => {
    const part = <Item>(items: Item[]): Item[] => items.slice(index * width, (index + 1) * width)
    const body = rows.map(({ name, tasks, estimates }) => [
      name.replace(/\s+/g, ' ').slice(0, MAX_NAME_LENGTH),
      ...(tasks === null ? [] : [String(tasks)]),
      ...part(estimates).map((estimate) => (estimate ? formatEstimate(estimate, format) : '-')),
    ])
    return { table: [[...(tag === null ? ['metric'] : [tag, 'tasks']), ...part(arms)], ...body] }
  })
}
