import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatInterval, formatMetric, formatReward } from '../../text/format.ts'
import type { Breakdown } from '../breakdown.ts'
import { Card, Figures, Menu } from './parts.tsx'
import { href, type Route } from './route.ts'
import type { Suite } from './run.ts'

/** The metrics, and the reward by one tag at a time. */
export function Breakdowns({ suite, route }: { suite: Suite; route: Route }): VNode {
  const metrics = suite.breakdowns.find(({ tag }) => tag === null)
  const tags = suite.breakdowns.filter(({ tag }) => tag !== null)
  const chosen = tags.find(({ tag }) => tag === route.by) ?? tags[0]
  return (
    <>
      {metrics && (
        <Card title="Metrics">
          <Estimates suite={suite} breakdown={metrics} />
        </Card>
      )}
      {chosen && (
        <Card title="Reward by tag">
          {tags.length > 1 && (
            <Menu name="by" label="Break down by" values={tags.flatMap(({ tag }) => tag ?? [])} route={route} />
          )}
          <Estimates suite={suite} breakdown={chosen} />
        </Card>
      )}
    </>
  )
}

/** Whichever are more, the arms or the values, run down the page. */
function Estimates({ suite, breakdown: { tag, rows, more } }: { suite: Suite; breakdown: Breakdown }): VNode {
  const arms = suite.arms.map(armName)
  const format = tag === null ? formatMetric : formatReward
  const titles = rows.map(({ name, tasks }) => (tasks === null ? name : `${name} (${tasks})`))
  const cell = (row: number, arm: number): VNode => {
    const { name, estimates } = rows[row] as Breakdown['rows'][number]
    const [{ mean = null, interval = null } = {}, { agent, treatment } = {}] = [
      estimates[arm] ?? undefined,
      suite.arms[arm],
    ]
    const filter = tag === null ? { metric: name, sort: 'metric' } : { tag, value: name }
    return (
      <a class="estimate" href={href({ view: 'trials', suite: suite.name, agent, treatment, ...filter })}>
        {format(mean)} {interval && <span class="dim">({formatInterval(interval, format)})</span>}
      </a>
    )
  }
  return (
    <>
      {arms.length > rows.length ? (
        <Figures
          head={[tag ? `arm, by ${tag}` : 'arm', ...titles]}
          rows={arms.map((name, arm) => [name, ...rows.map((_, row) => cell(row, arm))])}
        />
      ) : (
        <Figures
          head={[tag ?? 'metric', ...arms]}
          rows={titles.map((title, row) => [title, ...arms.map((_, arm) => cell(row, arm))])}
        />
      )}
      <p class="hint">
        Means, with their 95% intervals.{tag !== null && ' Each value has its number of tasks.'}
        {more > 0 && ` ${more} more are in summary.json.`}
      </p>
    </>
  )
}
