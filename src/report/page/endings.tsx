import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatReward } from '../../text/format.ts'
import { trialsOf } from './arms.tsx'
import { Card, Legend } from './parts.tsx'
import { href } from './route.ts'
import { Rows, Span } from './rows.tsx'
import type { Suite } from './run.ts'

const MAX_MOVERS = 10
/** In the order in which they are drawn. */
const ENDING_COLOURS: [RegExp, string[]][] = [
  [/^(finished|world|user)/, ['#2a9d8f', '#4c8bd9', '#7cc6a4', '#8a7ad8', '#79b8e0']],
  [/^(?!finished|world|user|invalid|not run|skipped|cut off|unfinished)/, ['#e9a23b', '#c9722b', '#e6c85c', '#96744a']],
  [/^invalid/, ['#d1495b', '#9e2a4b', '#f08a8f', '#b85c9e']],
  [/^(not run|skipped|cut off|unfinished)/, ['var(--dim)', 'var(--line)', '#a9b0bd']],
]

export function Endings({ suite }: { suite: Suite }): VNode {
  const reasons = [...new Set(suite.arms.flatMap(({ endings }) => endings.map(({ reason }) => reason)))].sort()
  const colours = ENDING_COLOURS.flatMap(([pattern, shades]) =>
    reasons
      .filter((reason) => pattern.test(reason))
      .map((reason, at): [string, string] => [reason, shades[at % shades.length] ?? '']),
  )
  const most = Math.max(1, ...suite.arms.map(({ planned }) => planned))
  const rows = suite.arms.map((arm) => ({
    name: armName(arm),
    figures: `${arm.valid} valid`,
    marks: colours.map(([ending, background]) => {
      const { trials = 0 } = arm.endings.find(({ reason }) => reason === ending) ?? {}
      const style = { width: `${(trials / most) * 100}%`, background }
      const title = `${trials} ${ending}`
      return (
        trials > 0 && (
          <a
            key={ending}
            class="share"
            href={trialsOf(suite.name, armName(arm), { ending })}
            style={style}
            title={title}
          >
            <span hidden>{title}</span>
          </a>
        )
      )
    }),
  }))
  return (
    <Card title="Why trials ended">
      <Rows label="Trials by their ending" rows={rows} ticks={['0', `${most} trials`]} />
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
  const rows = sources
    .flatMap(({ arm, against, moves }) => moves.map((move) => ({ ...move, source: `${arm} vs ${against}` })))
    .sort((a, b) => Math.abs(b.to - b.from) - Math.abs(a.to - a.from))
    .filter(({ task, source }, at, all) => all.findIndex((move) => move.task === task && move.source === source) === at)
    .slice(0, MAX_MOVERS)
    .map(({ task, source, from, to }) => {
      const colour = to > from ? 'var(--good)' : 'var(--bad)'
      return {
        name: <a href={href({ view: 'trials', suite: suite.name, task })}>{task}</a>,
        detail: sources.length > 1 ? source : undefined,
        figures: `${formatReward(from)} → ${formatReward(to)}`,
        marks: (
          <>
            <Span kind="whisker" from={from} to={to} colour={colour} />
            <Span kind="dot" from={to} colour={colour} />
          </>
        ),
      }
    })
  const whence =
    sources.length > 1 ? 'From the control or the baseline to the arm.' : `From ${only.against} to ${only.arm}.`
  return (
    <Card title="Tasks that moved most" hint={`${whence} These are the first few; the grid has them all.`}>
      <Rows label="Mean reward of each task" rows={rows} ticks={['0', '0.5', '1']} />
    </Card>
  )
}
