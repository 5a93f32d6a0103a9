import { arrow, barX, dot, gridX, ruleX, text } from '@observablehq/plot'
import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatChange, formatCost, formatReward, formatSeconds } from '../../text/format.ts'
import { Card, Legend } from './parts.tsx'
import { colourOf, LOWER_LABEL, Plot, rowsAxis } from './plot.tsx'
import { href } from './route.ts'
import { meanOf, type Suite } from './run.ts'

/** More dots than this hide each other, and slow the page. */
const MAX_DOTS = 1200
const MAX_MOVERS = 10
const ENDING_COLOURS: [RegExp, string[]][] = [
  [/^(not run|skipped)/, ['var(--line)', 'var(--dim)']],
  [/^invalid/, ['#d1495b', '#9e2a4b', '#f08a8f', '#b85c9e']],
  [/^(finished|world)/, ['#2a9d8f', '#4c8bd9', '#7cc6a4', '#8a7ad8', '#79b8e0']],
  [/./, ['#e9a23b', '#c9722b', '#e6c85c', '#96744a']],
]

export function RewardAndCost({ suite }: { suite: Suite }): VNode | null {
  const scored = suite.trials.filter(({ reward }) => reward !== null)
  if (scored.length === 0) return null
  const priced = scored.some(({ cost }) => cost)
  const [key, format] = priced ? (['cost', formatCost] as const) : (['seconds', formatSeconds] as const)
  const trials = scored.filter((trial) => trial[key] !== null)
  const names = suite.arms.map(armName)
  const byArm = Map.groupBy(trials, ({ arm }) => arm)
  const means = suite.arms.flatMap((arm) => {
    const x = meanOf(byArm.get(armName(arm))?.map((trial) => trial[key]) ?? [])
    return x === null ? [] : [{ ...arm, arm: armName(arm), x }]
  })
  // The golden ratio spreads the sample evenly, where every nth trial could fall on one arm.
  const sample = trials.filter((_, index) => (index * 0.618_034) % 1 < MAX_DOTS / trials.length)
  const hint = [
    `Large dots are arms, with their 95% intervals; small ones are ${sample.length < trials.length ? 'a sample of the ' : ''}trials.`,
    !priced && 'No trial has a cost, so time stands in.',
    priced && trials.length < scored.length && `${scored.length - trials.length} of unknown cost are left out.`,
  ]
  return (
    <Card title={`Reward against ${priced ? 'cost' : 'time'}`} hint={hint.filter(Boolean).join(' ')}>
      <Plot
        label="Reward against what a trial took"
        inputs={[suite]}
        options={() => ({
          height: 250,
          marginTop: 12,
          marginBottom: 42,
          inset: 8,
          color: { domain: names, range: names.map((_, index) => colourOf(index)) },
          x: {
            zero: true,
            nice: true,
            ticks: 5,
            label: `${priced ? 'US dollars' : 'seconds'} for a trial`,
            ...LOWER_LABEL,
          },
          y: { domain: [0, 1], grid: true, ticks: 5, label: null, tickSize: 0 },
          marks: [
            dot(sample, {
              x: key,
              y: 'reward',
              fill: 'arm',
              r: 3,
              fillOpacity: 0.35,
              title: (trial) => `${trial.id}\n${formatReward(trial.reward)} for ${format(trial[key])}`,
            }),
            ruleX(means, {
              x: 'x',
              y1: (a) => a.interval?.[0],
              y2: (a) => a.interval?.[1],
              stroke: 'arm',
              strokeWidth: 2,
            }),
            dot(means, {
              x: 'x',
              y: 'mean',
              fill: 'arm',
              r: 7,
              stroke: 'var(--card)',
              title: ({ arm, mean, x }) => `${arm}\n${formatReward(mean)} for ${format(x)}`,
            }),
          ],
        })}
      />
      <Legend items={means.map(({ arm }) => [arm, colourOf(names.indexOf(arm))])} />
    </Card>
  )
}

export function Endings({ suite }: { suite: Suite }): VNode {
  const bars = suite.arms.flatMap((arm) => arm.endings.map((ending) => ({ ...ending, arm: armName(arm) })))
  const kinds = Map.groupBy([...new Set(bars.map(({ reason }) => reason))].sort(), (reason) =>
    ENDING_COLOURS.findIndex(([pattern]) => pattern.test(reason)),
  )
  const colours = [2, 3, 1, 0].flatMap((kind) => {
    const [, shades = []] = ENDING_COLOURS[kind] ?? []
    return (kinds.get(kind) ?? []).map((reason, at): [string, string] => [reason, shades[at % shades.length] ?? ''])
  })
  const reasons = colours.map(([reason]) => reason)
  return (
    <Card title="Why trials ended">
      <Plot
        label="Why trials ended"
        inputs={[suite]}
        options={(width) => ({
          ...rowsAxis(suite.arms.map(armName), width, 28),
          color: { domain: reasons, range: colours.map(([, colour]) => colour) },
          x: {
            label: 'trials',
            tickFormat: (n: number) => (n % 1 === 0 ? n : ''),
            tickSize: 0,
            ticks: 5,
            ...LOWER_LABEL,
          },
          marks: [
            barX(bars, {
              x: 'trials',
              y: 'arm',
              fill: 'reason',
              order: reasons,
              inset: 1,
              rx: 2,
              title: ({ reason, trials }) => `${trials} ${reason}`,
              href: ({ arm, reason }) => href({ view: 'trials', suite: suite.name, arm, ending: reason }),
            }),
          ],
        })}
      />
      <Legend items={colours} />
    </Card>
  )
}

export function Movers({ suite }: { suite: Suite }): VNode | null {
  const sources = [
    ...(suite.gate?.comparisons ?? []).map((one) => ({ arm: armName(one), against: one.against, moves: one.fell })),
    ...suite.effects.map((one) => ({
      arm: armName(one),
      against: armName({ ...one, treatment: one.control }),
      moves: one.moved,
    })),
  ].filter(({ moves }) => moves.length > 0)
  const [only] = sources
  if (!only) return null
  const moves = sources
    .flatMap(({ arm, against, moves }) =>
      moves.map((move) => ({ ...move, name: sources.length > 1 ? `${move.task}\n${arm} vs ${against}` : move.task })),
    )
    .sort((a, b) => Math.abs(b.to - b.from) - Math.abs(a.to - a.from))
    .filter(({ name }, at, all) => all.findIndex((move) => move.name === name) === at)
    .slice(0, MAX_MOVERS)
  const stroke = ({ from, to }: { from: number; to: number }): string => (to > from ? 'var(--good)' : 'var(--bad)')
  const link = ({ task }: { task: string }): string => href({ view: 'trials', suite: suite.name, task })
  const names = moves.map(({ name }) => name)
  const hint =
    sources.length > 1 ? 'From the control or the baseline to the arm.' : `From ${only.against} to ${only.arm}.`
  return (
    <Card title="Tasks that moved most" hint={hint}>
      <Plot
        label="Tasks that moved most"
        inputs={[suite]}
        options={(width) => ({
          ...rowsAxis(names, width, sources.length > 1 ? 36 : 24),
          marginRight: 56,
          color: { type: 'identity' },
          x: { domain: [0, 1], label: 'mean reward', ticks: 5, tickSize: 0, ...LOWER_LABEL },
          marks: [
            gridX({ ticks: 5 }),
            arrow(moves, { x1: 'from', x2: 'to', y1: 'name', y2: 'name', stroke, strokeWidth: 2, headLength: 6 }),
            dot(moves, { x: 'from', y: 'name', fill: 'var(--dim)', r: 4 }),
            text(moves, {
              y: 'name',
              text: ({ from, to }) => formatChange(to - from),
              frameAnchor: 'right',
              textAnchor: 'start',
              dx: 14,
              href: link,
            }),
          ],
        })}
      />
    </Card>
  )
}
