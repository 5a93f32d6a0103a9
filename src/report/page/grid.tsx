import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { armName } from '../../evidence/trial-id.ts'
import { formatReward, plural } from '../../text/format.ts'
import { Card, paged, Search, SortHead } from './parts.tsx'
import { href, type Route } from './route.ts'
import { meanOf, type Suite, sorted, type Trial } from './run.ts'

const PAGE_SIZE = 25
/** More arms than this need the whole width. */
const NARROW_ARMS = 4

interface Cell {
  trials: Trial[]
  mean: number | null
}

export function Grid({ suite, route }: { suite: Suite; route: Route }): VNode {
  const arms = suite.arms.map(armName)
  const all = useMemo(() => rowsOf(suite.trials), [suite])
  const rows = useMemo(() => {
    const found = all.filter(({ task }) => task.toLowerCase().includes(route.q?.toLowerCase() ?? ''))
    return sorted(found, route.sort ?? 'task', ({ task, cells }, key) => (key === 'task' ? task : cells.get(key)?.mean))
  }, [all, route.q, route.sort])
  const [shown, pager] = paged(rows, route.page, PAGE_SIZE)
  return (
    <Card title="Reward by task and arm" wide={arms.length > NARROW_ARMS}>
      {all.length > PAGE_SIZE && <Search name="q" value={route.q} label="Filter tasks" />}
      <div class="scrolls">
        <table class="grid">
          <thead>
            <tr>
              <SortHead name="task" title="Task" sort={route.sort} />
              {arms.map((arm) => (
                <SortHead key={arm} name={arm} title={arm.replace('/', '/\u200B')} sort={route.sort} />
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ task, cells }) => (
              <tr key={task}>
                <th scope="row">
                  <a href={href({ view: 'trials', suite: suite.name, task })}>{task}</a>
                </th>
                {arms.map((arm) => (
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
      {shown.some(({ cells }) => [...cells.values()].some(isPartial)) && (
        <p class="hint">* Some of its trials are invalid, or have not run.</p>
      )}
    </Card>
  )
}

function Reward({ cell }: { cell: Cell | undefined }): VNode | null {
  const [first] = cell?.trials ?? []
  if (!cell || !first) return null
  const { trials, mean } = cell
  const { suite, task, arm } = first
  const valid = trials.filter(({ reward }) => reward !== null).length
  const none = trials.some(({ attempt }) => attempt !== null) ? 'invalid' : '-'
  return (
    <a
      href={href(trials.length === 1 ? { trial: first.id } : { view: 'trials', suite, task, arm })}
      class={mean === null ? 'unscored' : mean > 0.8 ? 'high' : undefined}
      style={{ '--reward': `${(mean ?? 0) * 100}%` }}
      title={`${task}, ${arm}: ${valid} of ${plural(trials.length, 'trial')} valid`}
    >
      {mean === null ? none : formatReward(mean) + (isPartial(cell) ? '*' : '')}
    </a>
  )
}

function isPartial({ trials, mean }: Cell): boolean {
  return mean !== null && trials.some(({ reward, ending }) => reward === null && !ending.startsWith('skipped'))
}

function rowsOf(all: Trial[]): { task: string; cells: Map<string, Cell> }[] {
  return [...Map.groupBy(all, ({ task }) => task)].map(([task, ofTask]) => {
    const cells = new Map<string, Cell>()
    for (const [arm, trials] of Map.groupBy(ofTask, ({ arm }) => arm))
      cells.set(arm, { trials, mean: meanOf(trials.map(({ reward }) => reward)) })
    return { task, cells }
  })
}
