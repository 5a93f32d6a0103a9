import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatInterval, formatMetric, formatReward } from '../../text/format.ts'
import type { Breakdown } from '../breakdown.ts'
import { Card, FiguresHead } from './parts.tsx'
import { change, type Route } from './route.ts'
import type { Suite } from './run.ts'

/** The metrics, and the reward by one tag at a time. */
export function Breakdowns({ suite, route }: { suite: Suite; route: Route }): VNode {
  const metrics = suite.breakdowns.find(({ tag }) => tag === null)
  const tags = suite.breakdowns.filter(({ tag }) => tag !== null)
  const chosen = tags.find(({ tag }) => tag === route.by) ?? tags[0]
  return (
    <>
      {metrics && (
        <Card title="Metrics" wide>
          <Estimates suite={suite} breakdown={metrics} />
        </Card>
      )}
      {chosen && (
        <Card title="Reward by tag" wide>
          {tags.length > 1 && (
            <select
              aria-label="Tag"
              value={chosen.tag ?? ''}
              onChange={(event) => change({ by: event.currentTarget.value })}
            >
              {tags.map(({ tag }) => (
                <option key={tag} value={tag ?? ''}>
                  {tag}
                </option>
              ))}
            </select>
          )}
          <Estimates suite={suite} breakdown={chosen} />
        </Card>
      )}
    </>
  )
}

function Estimates({ suite, breakdown: { tag, rows, more } }: { suite: Suite; breakdown: Breakdown }): VNode {
  const arms = suite.arms.map(armName)
  const format = tag === null ? formatMetric : formatReward
  return (
    <div class="scrolls">
      <table>
        <FiguresHead name={tag ?? 'Metric'} figures={tag === null ? arms : ['Tasks', ...arms]} />
        <tbody>
          {rows.map(({ name, tasks, estimates }) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              {tasks !== null && <td class="number">{tasks}</td>}
              {estimates.map((estimate, arm) => (
                <td key={arms[arm]} class="number">
                  {format(estimate?.mean ?? null)}{' '}
                  {estimate?.interval && <span class="dim">({formatInterval(estimate.interval, format)})</span>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <p class="hint">Means, with their 95% intervals.{more > 0 && ` ${more} more are in summary.json.`}</p>
    </div>
  )
}
