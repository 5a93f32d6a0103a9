import { dot, gridX, ruleX, ruleY, text } from '@observablehq/plot'
import type { VNode } from 'preact'
import type { Interval } from '../../contracts/summary.ts'
import { formatChange, formatInterval } from '../../text/format.ts'
import { LOWER_LABEL, Plot, rowsAxis } from './plot.tsx'

export interface Estimate {
  name: string
  effect: number | null
  interval: Interval | null
  /** A second interval, drawn thick inside the first. */
  inner?: Interval | null
  colour: string
}

/** Changes in reward around zero, a row each. `margin` draws the drop that a gate has to rule out. */
export function Intervals({ label, rows, margin }: { label: string; rows: Estimate[]; margin?: number }): VNode {
  const known = rows.filter(({ effect }) => effect !== null)
  const bounds = known.flatMap(({ effect, interval, inner }) => [effect ?? 0, ...(interval ?? []), ...(inner ?? [])])
  const reach = Math.min(1, Math.max(0.05, margin ?? 0, ...bounds.map(Math.abs)) * 1.1)
  const bar = (key: 'interval' | 'inner', strokeWidth: number, strokeOpacity: number) =>
    ruleY(
      known.filter((row) => row[key]),
      { y: 'name', x1: (row) => row[key][0], x2: (row) => row[key][1], stroke: 'colour', strokeWidth, strokeOpacity },
    )
  const figures = ({ effect, interval }: Estimate): string =>
    effect === null ? 'no estimate' : `${formatChange(effect)}  (${formatInterval(interval, formatChange)})`
  const names = rows.map(({ name }) => name)
  return (
    <Plot
      label={label}
      inputs={[JSON.stringify([rows, margin])]}
      options={(width) => ({
        ...rowsAxis(names, width, Math.max(38, 76 / names.length)),
        marginRight: width > 480 ? 170 : 16,
        color: { type: 'identity' },
        x: { domain: [-reach, reach], label, tickFormat: formatChange, ticks: 4, tickSize: 0, ...LOWER_LABEL },
        marks: [
          gridX({ ticks: 4 }),
          ruleX([0], { strokeOpacity: 0.6 }),
          ruleX(margin === undefined ? [] : [-margin], { stroke: 'var(--bad)', strokeDasharray: '4 3' }),
          bar('inner', 10, 0.3),
          bar('interval', 2, 1),
          dot(known, { x: 'effect', y: 'name', fill: 'colour', r: 5, stroke: 'var(--card)' }),
          width > 480
            ? text(rows, { y: 'name', text: figures, frameAnchor: 'right', textAnchor: 'start', dx: 14 })
            : null,
        ],
      })}
    />
  )
}
