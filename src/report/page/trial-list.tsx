import type { ComponentChildren, VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { formatCost, formatCount, formatMetric, formatReward, formatSeconds, plural } from '../../text/format.ts'
import { ArmAndTagMenus, Choice, filterTrials, MetricMenu, STATUSES } from './filters.tsx'
import { Badge, paged, Search, SortHead } from './parts.tsx'
import { href, hrefWith, type Route } from './route.ts'
import { type Scope, sorted, type Trial } from './run.ts'

const PAGE_SIZE = 100

type Column = [key: keyof Trial, title: string, cell: (trial: Trial) => ComponentChildren, number?: boolean]

export function TrialList({ run, live, route }: Scope & { route: Route }): VNode {
  const { metric } = route
  const suites = useMemo(() => run.suites.filter(({ name }) => name === (route.suite ?? name)), [run, route.suite])
  const all = useMemo(() => suites.flatMap(({ trials }) => trials), [suites])
  const { found, readings } = useMemo(() => {
    const { found, readings } = filterTrials(all, route)
    const read = (trial: Trial, key: string): unknown =>
      key === 'metric' ? trial.metric(metric ?? '') : trial[key as keyof Trial]
    return { found: route.sort ? sorted(found, route.sort, read) : found, readings }
  }, [all, route])
  const [shown, pager] = paged(found, route.page, PAGE_SIZE)
  const columns: Column[] = [
    ['task', 'Task', ({ id, task }) => <a href={href({ trial: id })}>{task}</a>],
    ...(suites.length > 1 ? [['suite', 'Suite', ({ suite }) => suite] satisfies Column] : []),
    ['arm', 'Arm', ({ arm }) => arm],
    ['repetition', 'Rep.', ({ repetition }) => repetition, true],
    ['reward', 'Reward', ({ reward }) => <RewardBar reward={reward} />, true],
    ...(metric ? [['metric', metric, (trial) => formatMetric(trial.metric(metric)), true] satisfies Column] : []),
    ['ending', 'Ended', (trial) => <Ending trial={trial} live={live} />],
    ['cost', 'Cost', ({ cost }) => formatCost(cost), true],
    ['tokens', 'Tokens', ({ tokens }) => formatCount(tokens), true],
    ['seconds', 'Time', ({ seconds }) => formatSeconds(seconds), true],
  ]
  return (
    <>
      <div class="toolbar">
        <h1>{plural(found.length, 'trial')}</h1>
        <span class="hint">{readings.join(' · ')}</span>
        <Search name="q" value={route.q} label="Filter trials" />
      </div>
      <div class="toolbar">
        <Choice name="suite" plural="suites" values={run.suites.map(({ name }) => name)} route={route} />
        <ArmAndTagMenus suites={suites} route={route} />
        <MetricMenu suites={suites} route={route} />
        <Choice name="status" plural="statuses" values={Object.keys(STATUSES)} route={route} />
        <Choice
          name="ending"
          plural="endings"
          values={suites.flatMap(({ arms }) => arms.flatMap(({ endings }) => endings.map(({ reason }) => reason)))}
          route={route}
        />
        {route.task && (
          <a class="chip" href={hrefWith({ task: undefined })} title="Show all tasks">
            {route.task} ×
          </a>
        )}
      </div>
      <div class="card">
        <div class="scrolls figures">
          <table class="trials">
            <thead>
              <tr>
                {columns.map(([key, title, , number]) => (
                  <SortHead key={key} name={key} title={title} sort={route.sort} number={number} />
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map((trial) => (
                <tr key={trial.id}>
                  {columns.map(([key, title, cell, number]) => (
                    <td key={key} class={number ? 'number' : undefined} data-title={number ? title : undefined}>
                      {cell(trial)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
        {found.length === 0 && <p class="hint">No trial matches.</p>}
        {pager}
      </div>
    </>
  )
}

export function Ending({ trial, live }: { trial: Trial; live: Scope['live'] }): VNode {
  const { id, attempt, ending, intervened, failed, reward } = trial
  const isRunning = live?.running.some((running) => running.id === id)
  if (live?.silent && (isRunning || ending === 'unfinished')) return <Badge tone="warn">suspended</Badge>
  if (isRunning) return <Badge tone="live">running</Badge>
  if (ending === 'cut off') return <Badge tone="warn">cut off</Badge>
  if (attempt === null) return <span class="dim">{ending}</span>
  const tone = ending.startsWith('invalid') ? 'bad' : /^(crashed|limit)/.test(ending) && 'warn'
  return (
    <span class="ending">
      {tone ? <Badge tone={tone}>{ending}</Badge> : ending}
      {intervened && <Badge tone="warn">intervened</Badge>}
      {failed && reward !== null && <Badge tone="bad">below min_reward</Badge>}
    </span>
  )
}

function RewardBar({ reward }: { reward: number | null }): VNode {
  return (
    <>
      {reward !== null && <span class="bar" style={{ '--reward': `${reward * 100}%` }} />}
      {formatReward(reward)}
    </>
  )
}
