import { barX, dot, gridX, line, ruleX, text } from '@observablehq/plot'
import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { CHART_LOG, type WorldChart } from '../../contracts/world.ts'
import { plural } from '../format.ts'
import { readText } from './evidence.ts'
import { Lines } from './lines.tsx'
import { Card, Legend, Note } from './parts.tsx'
import { colourOf, LOWER_LABEL, Plot, rowsAxis } from './plot.tsx'
import { hrefWith } from './route.ts'
import { groupBy } from './run.ts'
import type { Line } from './session-tree.ts'
import { gist } from './text.tsx'
import type { Pane } from './trial.tsx'
import { useAsync } from './use-async.ts'
import { useTrajectory } from './use-trajectory.tsx'

const MAX_CHART_BYTES = 8_000_000
const KINDS = {
  accepted: { colour: 'var(--series-0)', symbol: 'circle' },
  rejected: { colour: 'var(--bad)', symbol: 'triangle' },
  'host control': { colour: 'var(--series-1)', symbol: 'square' },
} as const

export function World(pane: Pane): VNode {
  const { evidence, side } = pane
  const { value: chart, fault } = useAsync(async (): Promise<WorldChart | null> => {
    const { text, read, size } = await readText(evidence, `logs/${CHART_LOG}`, MAX_CHART_BYTES)
    if (read < size) throw new Error('it is too large')
    return text ? JSON.parse(text) : null
  }, [evidence])
  const { tree, ended, status } = useTrajectory(pane)
  const steps = useMemo(
    () => tree.lines.filter(({ entry: { role } }) => role === 'world_action' || role === 'host_control'),
    [tree, tree.lines.length],
  )
  const linkTo = (number: number): string => hrefWith({ tab: 'trajectory', [`line${side}`]: String(number) })
  const counts = groupBy(steps, kindOf)
  const count = (kind: keyof typeof KINDS): number => counts.get(kind)?.length ?? 0
  const hint = `${plural(steps.length - count('host control'), 'action')}, ${count('rejected')} rejected · ${plural(count('host control'), 'host control')}`
  return (
    <>
      {chart && <Chart chart={chart} />}
      {fault && <Note>The world's chart cannot be shown: {fault}</Note>}
      <Card title="Time line" hint={ended ? hint : undefined}>
        {status}
        {steps.length > 0 && <TimeLine steps={steps} linkTo={linkTo} />}
        <Lines lines={steps} focus={{ tree, target: 0, path: new Set(), expanded: false, linkTo }} />
      </Card>
    </>
  )
}

function Chart({ chart }: { chart: WorldChart }): VNode {
  const { title, x_label, y_label, series, spans = [], marks = [] } = chart
  const events = [...groupBy(marks, ({ x }) => String(x))].map(([x, same]) => ({
    x: Number(x),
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
  const eventsOn = (left: boolean) =>
    text(
      events.filter((event) => event.x < (low + high) / 2 === left),
      {
        x: 'x',
        text: 'label',
        frameAnchor: 'bottom',
        rotate: left ? -90 : 0,
        textAnchor: left ? 'start' : 'end',
        dx: left ? 14 : -6,
        dy: -6,
        stroke: 'var(--card)',
        fill: 'currentColor',
      },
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
            ruleX(events, { x: 'x', stroke: 'var(--dim)', strokeDasharray: '2 3' }),
            eventsOn(true),
            eventsOn(false),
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

function TimeLine({ steps, linkTo }: { steps: Line[]; linkTo(number: number): string }): VNode {
  const rows = steps.map((step, index) => ({ step, x: index + 1, lane: step.session.name, ...KINDS[kindOf(step)] }))
  const lanes = [...new Set(rows.map(({ lane }) => lane))]
  const title = ({ step: { entry } }: { step: Line }): string =>
    entry.role === 'world_action' ? `${entry.action}: ${entry.code}` : gist('control' in entry && entry.control)
  return (
    <>
      <Plot
        label="Actions and host controls in order, by session"
        inputs={[steps]}
        options={(width) => ({
          ...rowsAxis(lanes, width, 28),
          color: { type: 'identity' },
          x: {
            domain: [0.5, steps.length + 0.5],
            label: 'step',
            tickFormat: (n: number) => (n % 1 === 0 ? n : ''),
            tickSize: 0,
            ...LOWER_LABEL,
          },
          marks: [
            line(rows, { x: 'x', y: 'lane', z: 'lane', stroke: 'var(--line)', strokeWidth: 6 }),
            dot(rows, {
              x: 'x',
              y: 'lane',
              fill: 'colour',
              symbol: 'symbol',
              r: 5.5,
              title,
              href: ({ step }) => linkTo(step.number),
            }),
          ],
        })}
      />
      <Legend items={Object.entries(KINDS).map(([kind, { colour }]) => [kind, colour])} />
    </>
  )
}

function kindOf({ entry }: Line): keyof typeof KINDS {
  return entry.role !== 'world_action' ? 'host control' : entry.accepted ? 'accepted' : 'rejected'
}
