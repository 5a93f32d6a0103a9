import { dot, line } from '@observablehq/plot'
import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { CHART_LOG, type WorldChart } from '../../contracts/world.ts'
import { plural } from '../../text/format.ts'
import { readText } from './evidence.ts'
import { Lines } from './lines.tsx'
import { Card, Legend, Note } from './parts.tsx'
import { LOWER_LABEL, Plot, rowsAxis } from './plot.tsx'
import { hrefWith } from './route.ts'
import type { Line } from './session-tree.ts'
import { gist } from './text.tsx'
import { useAsync } from './use-async.ts'
import { useFollow } from './use-follow.tsx'
import { ReadingStatus } from './use-trajectory.tsx'
import type { Pane } from './use-trial.ts'
import { Chart } from './world-chart.tsx'

const MAX_CHART_BYTES = 8_000_000
const KINDS = {
  accepted: { colour: 'var(--series-0)', symbol: 'circle' },
  rejected: { colour: 'var(--bad)', symbol: 'triangle' },
  'host control': { colour: 'var(--series-1)', symbol: 'square' },
} as const

export function World(pane: Pane): VNode {
  const { evidence, side, active, parting } = pane
  const { value: chart, fault } = useAsync(async (): Promise<WorldChart | null> => {
    const { text, read, size } = await readText(evidence, `logs/${CHART_LOG}`, MAX_CHART_BYTES)
    if (read < size) throw new Error('it is too large')
    return text ? JSON.parse(text) : null
  }, [evidence])
  const { tree, ended } = pane.reading
  const follow = useFollow(pane)
  const steps = useMemo(
    () => tree.lines.filter(({ entry: { role } }) => role === 'world_action' || role === 'host_control'),
    [tree, tree.lines.length],
  )
  const linkTo = (number: number): string => hrefWith({ tab: 'trajectory', [`line${side}`]: String(number) })
  const numbers = useMemo(() => new Map(steps.map((step, index) => [step, index + 1])), [steps])
  const counts = Map.groupBy(steps, kindOf)
  const count = (kind: keyof typeof KINDS): number => counts.get(kind)?.length ?? 0
  const hint = `${plural(steps.length - count('host control'), 'action')}, ${count('rejected')} rejected · ${plural(count('host control'), 'host control')}`
  const focus = {
    tree,
    target: 0,
    path: new Set<Line>(),
    expanded: false,
    running: !!active,
    following: follow.isOn,
    parting,
  }
  return (
    <>
      {chart && <Chart chart={chart} />}
      {fault && <Note>The world's chart cannot be shown: {fault}</Note>}
      <Card title="Time line" hint={ended ? hint : undefined}>
        <ReadingStatus {...pane} />
        {steps.length > 0 && <TimeLine steps={steps} linkTo={linkTo} />}
        {steps.length > 0 && <Lines lines={steps} focus={{ ...focus, steps: numbers, linkTo }} />}
        {follow.control}
      </Card>
    </>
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
