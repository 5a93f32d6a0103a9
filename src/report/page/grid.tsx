import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { armName } from '../../evidence/trial-id.ts'
import { formatChange, formatReward, plural } from '../../text/format.ts'
import type { PageArm } from '../page-data.ts'
import { trialsOf } from './arms.tsx'
import { ArmAndTagMenus, hasTag, tagText } from './filters.tsx'
import { type Cell, gridRows, sortValue } from './grid-rows.ts'
import { Card, paged, Search, SortHead } from './parts.tsx'
import { href, type Route } from './route.ts'
import { type Suite, sorted } from './run.ts'

const PAGE_SIZE = 25

export function Grid({ suite, route }: { suite: Suite; route: Route }): VNode {
  const suites = useMemo(() => [suite], [suite])
  const arms = suite.arms.filter(
    ({ agent, treatment }) => agent === (route.agent ?? agent) && treatment === (route.treatment ?? treatment),
  )
  const isCompared = arms.some(({ reference }) => reference)
  const sort = route.sort ?? (isCompared && suite.gate ? 'change' : 'task')
  const all = useMemo(() => gridRows(suite), [suite])
  const rows = useMemo(() => {
    const [words, names] = [route.q?.toLowerCase() ?? '', arms.map(armName)]
    const found = all.filter(
      ({ id, tags }) => hasTag(tags, route) && (!words || `${id} ${tagText(tags)}`.toLowerCase().includes(words)),
    )
    return sorted(found, sort, (row, key) => sortValue(row, key, names))
  }, [all, route])
  const [shown, pager] = paged(rows, route.page, PAGE_SIZE)
  const hints = [
    isCompared && 'Beside a reward is that of its baseline or control, with the change.',
    shown.some(({ cells }) => [...cells.values()].some(isPartial)) &&
      '* Some of its trials are invalid, or have not run.',
  ]
  return (
    <Card title="Reward by task and arm">
      <div class="toolbar">
        {(all.length > PAGE_SIZE || route.q) && <Search name="q" value={route.q} label="Filter tasks" />}
        <ArmAndTagMenus suites={suites} route={route} />
        {rows.length < all.length && <span class="hint">{`${rows.length} of ${plural(all.length, 'task')}`}</span>}
      </div>
      <div class="scrolls">
        <table class="grid" style={{ '--arms': arms.length }}>
          <thead>
            <tr>
              <SortHead name="task" title="Task" sort={sort} />
              {arms.map((arm) => (
                <SortHead
                  key={armName(arm)}
                  name={armName(arm)}
                  title={armName(arm).replace('/', '/\u200B')}
                  sort={sort}
                />
              ))}
            </tr>
            {isCompared && (
              <tr class="against">
                <SortHead name="change" title="Sort by the fall" sort={sort} />
                {arms.map((arm) => (
                  <AgainstHead key={armName(arm)} arm={arm} sort={sort} />
                ))}
              </tr>
            )}
          </thead>
          <tbody>
            {shown.map(({ id, cells }) => (
              <tr key={id}>
                <th scope="row">
                  <a href={href({ view: 'trials', suite: suite.name, task: id })}>{id}</a>
                </th>
                {arms.map(armName).map((arm) => (
                  <td key={arm}>
                    <Reward cell={cells.get(arm)} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
      <p class="hint">{hints.filter(Boolean).join(' ')}</p>
    </Card>
  )
}

function AgainstHead({ arm, sort }: { arm: PageArm; sort: string }): VNode {
  const { reference } = arm
  if (!reference) return <td />
  const name = 'arm' in reference ? reference.arm.replace(`${arm.agent}/`, '') : 'baseline'
  return <SortHead name={`change:${armName(arm)}`} title={`vs ${name}`} sort={sort} />
}

function Reward({ cell }: { cell: Cell | undefined }): VNode | null {
  const [first] = cell?.trials ?? []
  if (!cell || !first) return null
  const { trials, mean, reference, change } = cell
  const { suite, task, arm } = first
  const valid = trials.filter(({ reward }) => reward !== null).length
  const none = trials.some(({ attempt }) => attempt !== null) ? 'invalid' : '-'
  const moved = change !== null && Math.abs(change) >= 0.005
  return (
    <div class="cell">
      <a
        href={trials.length === 1 ? href({ trial: first.id }) : trialsOf(suite, arm, { task })}
        class={mean === null ? 'unscored' : mean > 0.8 ? 'high' : undefined}
        style={{ '--reward': `${(mean ?? 0) * 100}%` }}
        title={`${task}, ${arm}: ${valid} of ${plural(trials.length, 'trial')} valid`}
      >
        {mean === null ? none : formatReward(mean) + (isPartial(cell) ? '*' : '')}
      </a>
      {reference !== null && (
        <small>
          <span class="dim">{formatReward(reference)}</span>{' '}
          {moved && <b class={change < 0 ? 'bad' : 'good'}>{formatChange(change)}</b>}
        </small>
      )}
    </div>
  )
}

function isPartial({ trials, mean }: Cell): boolean {
  return mean !== null && trials.some(({ reward, ending }) => reward === null && !ending.startsWith('skipped'))
}
