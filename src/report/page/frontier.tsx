import { dot, line, ruleX, text } from '@observablehq/plot'
import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatCost, formatReward, formatSeconds } from '../../text/format.ts'
import { colourOfArm } from './arms.tsx'
import { Card, Legend } from './parts.tsx'
import { LOWER_LABEL, Plot } from './plot.tsx'
import type { Suite } from './run.ts'

/** More dots than this hide each other, and slow the page. */
const MAX_DOTS = 1200
/** With more arms, single trials would hide the arms. */
const MAX_ARMS_WITH_DOTS = 4
/** Arms whose costs differ by more than this factor get a logarithmic axis. */
const WIDE_SPREAD = 20

export function RewardAndCost({ suite }: { suite: Suite }): VNode | null {
  const priced = suite.arms.some(({ per_trial }) => per_trial.cost_usd)
  const format = priced ? formatCost : formatSeconds
  const ranked = suite.ranking?.arms ?? []
  const arms = suite.arms.flatMap((arm) => {
    const [name, x] = [armName(arm), priced ? arm.per_trial.cost_usd : arm.per_trial.seconds]
    const place = ranked.findIndex((other) => armName(other) === name)
    const facts = { name, colour: colourOfArm(suite, name), place, frontier: priced && ranked[place]?.frontier }
    return x === null || arm.mean === null ? [] : [{ ...facts, x, mean: arm.mean, interval: arm.interval }]
  })
  if (arms.length === 0) return null
  const xs = arms.map(({ x }) => x)
  const isLog = Math.min(...xs) > 0 && Math.max(...xs) / Math.min(...xs) > WIDE_SPREAD
  const withDots = priced && !isLog && arms.length <= MAX_ARMS_WITH_DOTS
  const frontier = arms.filter((arm) => arm.frontier).sort((a, b) => a.x - b.x)
  const unknown = suite.arms.filter(({ valid }) => valid > 0).length - arms.length
  const hint = [
    'Arms, with their 95% intervals.',
    frontier.length > 1 && 'The line is the frontier: the best reward to be had at each cost.',
    withDots && 'Small dots are trials, or a sample of them.',
    !priced && 'No trial has a cost, so time stands in.',
    unknown > 0 && `${unknown} of unknown cost are left out.`,
  ]
  const numbered = ({ place }: { place: number }): string => (place < 0 ? '' : String(place + 1))
  return (
    <Card title={`Reward against ${priced ? 'cost' : 'time'}`} hint={hint.filter(Boolean).join(' ')}>
      <Plot
        label="Reward against what a trial took"
        inputs={[suite]}
        options={() => ({
          height: 300,
          marginTop: 12,
          marginBottom: 42,
          inset: 12,
          color: { type: 'identity' },
          x: {
            ...(isLog ? { type: 'log' } : { zero: true, nice: true }),
            ticks: 5,
            tickFormat: '~g',
            label: `${priced ? 'US dollars' : 'seconds'} for a trial${isLog ? ', on a log scale' : ''}`,
            ...LOWER_LABEL,
          },
          y: { domain: [0, 1], grid: true, ticks: 5, label: null, tickSize: 0 },
          marks: [
            dot(withDots ? sampleOf(suite) : [], {
              x: 'cost',
              y: 'reward',
              fill: ({ arm }) => colourOfArm(suite, arm),
              r: 3,
              fillOpacity: 0.35,
              title: 'id',
            }),
            line(frontier, {
              x: 'x',
              y: 'mean',
              curve: 'step-after',
              stroke: 'var(--dim)',
              strokeDasharray: '5 4',
              ariaDescription: 'frontier',
            }),
            ruleX(arms, {
              x: 'x',
              y1: (arm) => arm.interval?.[0],
              y2: (arm) => arm.interval?.[1],
              stroke: 'colour',
              strokeWidth: 2,
            }),
            dot(arms, {
              x: 'x',
              y: 'mean',
              fill: 'colour',
              r: 9,
              stroke: 'var(--card)',
              title: ({ name, mean, x }) => `${name}\n${formatReward(mean)} for ${format(x)}`,
            }),
            text(arms, {
              x: 'x',
              y: 'mean',
              text: numbered,
              fill: 'var(--card)',
              fontSize: 10,
              fontWeight: 700,
              pointerEvents: 'none',
            }),
          ],
        })}
      />
      <Legend
        items={arms
          .toSorted((a, b) => a.place - b.place)
          .map((arm) => [arm.place < 0 ? arm.name : `${numbered(arm)}. ${arm.name}`, arm.colour])}
      />
    </Card>
  )
}

/** The golden ratio spreads the sample evenly, where every nth trial could fall on one arm. */
function sampleOf({ trials }: Suite): Suite['trials'] {
  const known = trials.filter(({ reward, cost }) => reward !== null && cost !== null)
  return known.filter((_, index) => (index * 0.618_034) % 1 < MAX_DOTS / known.length)
}
