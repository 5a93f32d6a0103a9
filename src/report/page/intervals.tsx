import type { ComponentChildren, VNode } from 'preact'
import type { Interval } from '../../contracts/summary.ts'
import { formatChange } from '../../text/format.ts'
import { Rows, Span } from './rows.tsx'

export interface Change {
  name: string
  against: string
  effect: number | null
  interval: Interval | null
  /** A second interval, drawn thick inside the first. */
  inner?: Interval | null
  colour: string
  figures: ComponentChildren
}

/** Changes in reward around zero, a row each. `margin` draws the drop that a gate has to rule out. */
export function Intervals({ label, changes, margin }: { label: string; changes: Change[]; margin?: number }): VNode {
  const bounds = changes.flatMap(({ effect, interval, inner }) => [effect ?? 0, ...(interval ?? []), ...(inner ?? [])])
  const reach = Math.min(1, Math.ceil(Math.max(0.05, margin ?? 0, ...bounds.map(Math.abs)) * 21) / 20)
  const at = (change: number): number => (change / reach + 1) / 2
  const rows = changes.map(({ name, against, effect, interval, inner, colour, figures }) => ({
    name,
    detail: `vs ${against}`,
    figures,
    marks: (
      <>
        <Span kind="rule" from={0.5} />
        {margin !== undefined && <Span kind="limit" from={at(-margin)} />}
        {inner && <Span kind="band" from={at(inner[0])} to={at(inner[1])} colour={colour} />}
        {interval && <Span kind="whisker" from={at(interval[0])} to={at(interval[1])} colour={colour} />}
        {effect !== null && <Span kind="dot" from={at(effect)} colour={colour} />}
      </>
    ),
  }))
  return <Rows label={label} rows={rows} ticks={[-reach, 0, reach].map(formatChange)} />
}
