import { barX, gridX, line, ruleX, text } from '@observablehq/plot'
import type { VNode } from 'preact'
import type { WorldChart } from '../../contracts/world.ts'
import { Card, Legend } from './parts.tsx'
import { colourOf, LOWER_LABEL, Plot, rowsAxis } from './plot.tsx'

const MAX_CAPTIONS = 24

/** The picture that a world describes: its series, and below them its periods on the same axis. */
export function Chart({ chart }: { chart: WorldChart }): VNode {
  const { title, x_label, y_label, series, spans = [], marks = [] } = chart
  const events = [...Map.groupBy(marks, ({ x }) => x)].map(([x, same]) => ({
    x,
    label: same.map(({ label }) => label).join(', '),
  }))
  const xs = [...series.flatMap(({ points }) => points.map(([x]) => x)), ...spans.flatMap(({ from, to }) => [from, to])]
  const [low, high] = [...xs, ...events.map(({ x }) => x)].reduce(
    ([least, most], x): [number, number] => [Math.min(least, x), Math.max(most, x)],
    [Infinity, -Infinity],
  )
  const lanes = [...new Set(spans.map(({ lane }) => lane))]
  const labels = [...new Set(spans.map(({ label }) => label))]
  const colours = series.map(({ threshold }, index) => (threshold ? 'var(--bad)' : colourOf(index)))
  const x = { domain: [low, high], label: x_label, ...LOWER_LABEL }
  const marginLeft = (width: number): number => Math.max(48, rowsAxis(lanes, width, 0).marginLeft ?? 0)
  const whole = series.every(({ points }) => points.every(([, y]) => Number.isInteger(y) && Math.abs(y) < 10))
  // Each label stands on the roomier side of its line, and a row above the one before.
  const captions = events.slice(0, MAX_CAPTIONS).map((event, index) =>
    text([event], {
      x: 'x',
      text: 'label',
      frameAnchor: 'bottom',
      ...(event.x < (low + high) / 2 ? { textAnchor: 'start', dx: 6 } : { textAnchor: 'end', dx: -6 }),
      dy: -6 - 15 * (index % 4),
      stroke: 'var(--card)',
      fill: 'currentColor',
    }),
  )
  return (
    <Card title={title}>
      <Legend items={series.map(({ name, threshold }, index) => [name, colours[index] ?? '', threshold])} />
      <Plot
        label={title}
        inputs={[chart]}
        options={(width) => ({
          height: lanes.length > 0 ? 150 : 280,
          marginLeft: marginLeft(width),
          marginRight: 20,
          marginTop: 28,
          marginBottom: lanes.length > 0 ? 8 : 42,
          x: { ...x, axis: lanes.length > 0 ? null : 'bottom' },
          y: {
            label: y_label,
            labelArrow: 'none',
            grid: true,
            zero: true,
            nice: true,
            ticks: 5,
            tickSize: 0,
            ...(whole && { interval: 1, tickFormat: 'd' }),
          },
          marks: [
            ...series.map(({ points, stepped, threshold }, index) =>
              line(points, {
                stroke: colours[index],
                strokeWidth: threshold ? 1.5 : stepped ? 5 : 2.5,
                strokeDasharray: threshold ? '5 4' : undefined,
                strokeOpacity: stepped && !threshold ? 0.6 : 1,
                curve: stepped ? 'step-after' : 'linear',
                marker: !stepped && !threshold && points.length < 25 && 'dot',
              }),
            ),
            ruleX(events, { x: 'x', title: 'label', stroke: 'var(--dim)', strokeDasharray: '2 3' }),
            ...captions,
          ],
        })}
      />
      {lanes.length > 0 && (
        <>
          <Plot
            label={`${title}: periods`}
            inputs={[chart]}
            options={(width) => ({
              ...rowsAxis(lanes, width, 26),
              marginLeft: marginLeft(width),
              x,
              color: { domain: labels, range: labels.map((_, index) => colourOf(index + 2)) },
              marks: [
                gridX(),
                barX(spans, { x1: 'from', x2: 'to', y: 'lane', fill: 'label', title: 'label', inset: 1, rx: 3 }),
              ],
            })}
          />
          <Legend items={labels.map((label, index) => [label, colourOf(index + 2)])} />
        </>
      )}
    </Card>
  )
}
