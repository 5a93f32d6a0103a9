import type { ComponentChildren, VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { formatCost, formatCount, formatReward, formatSeconds, plural } from '../../text/format.ts'
import { Badge, paged, Search, SortHead } from './parts.tsx'
import { change, href, hrefWith, type Route } from './route.ts'
import { type Scope, sorted, type Trial } from './run.ts'

const PAGE_SIZE = 100
const CHOICES = { suite: 'All suites', arm: 'All arms', ending: 'All endings' }
const FILTERS = ['suite', 'task', 'arm', 'ending'] as const

type Column = [key: keyof Trial, title: string, cell: (trial: Trial) => ComponentChildren, number?: boolean]

export function TrialList({ run, live, route }: Scope & { route: Route }): VNode {
  const found = useMemo(() => {
    const words = route.q?.toLowerCase().split(/\s+/) ?? []
    const kept = run.trials.filter(
      (trial) =>
        FILTERS.every((key) => !route[key] || route[key] === trial[key]) &&
        words.every((word) => `${trial.id} ${trial.ending}`.toLowerCase().includes(word)),
    )
    return route.sort ? sorted(kept, route.sort, (trial, key) => trial[key as keyof Trial]) : kept
  }, [run, route])
  const [shown, pager] = paged(found, route.page, PAGE_SIZE)
  const columns: Column[] = [
    ['task', 'Task', ({ id, task }) => <a href={href({ trial: id })}>{task}</a>],
    ...(run.suites.length > 1 ? [['suite', 'Suite', ({ suite }) => suite] satisfies Column] : []),
    ['arm', 'Arm', ({ arm }) => arm],
    ['repetition', 'Rep.', ({ repetition }) => repetition, true],
    ['reward', 'Reward', ({ reward }) => <RewardBar reward={reward} />, true],
    ['ending', 'Ended', (trial) => <Ending trial={trial} live={live} />],
    ['cost', 'Cost', ({ cost }) => formatCost(cost), true],
    ['tokens', 'Tokens', ({ tokens }) => formatCount(tokens), true],
    ['seconds', 'Time', ({ seconds }) => formatSeconds(seconds), true],
  ]
  return (
    <>
      <div class="toolbar">
        <h1>{plural(found.length, 'trial')}</h1>
        <Search name="q" value={route.q} label="Filter trials" />
        {(['suite', 'arm', 'ending'] as const).map((name) => (
          <Choice key={name} name={name} trials={run.trials} chosen={route[name]} />
        ))}
        {route.task && (
          <a class="chip" href={hrefWith({ task: undefined })} title="Show all tasks">
            {route.task} ×
          </a>
        )}
      </div>
      <div class="card scrolls">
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
                {columns.map(([key, , cell, number]) => (
                  <td key={key} class={number ? 'number' : undefined}>
                    {cell(trial)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        {found.length === 0 && <p class="hint">No trial matches.</p>}
        {pager}
      </div>
    </>
  )
}

export function Ending({ trial, live }: { trial: Trial; live: Scope['live'] }): VNode {
  if (live?.running.some(({ id }) => id === trial.id)) return <Badge tone="live">running</Badge>
  if (trial.attempt === null) return <span class="dim">{live ? 'waiting' : trial.ending}</span>
  const tone = trial.ending.startsWith('invalid') ? 'bad' : /^(crashed|limit)/.test(trial.ending) && 'warn'
  return (
    <span class="ending">
      {tone ? <Badge tone={tone}>{trial.ending}</Badge> : trial.ending}
      {trial.intervened && <Badge tone="warn">intervened</Badge>}
    </span>
  )
}

function RewardBar({ reward }: { reward: number | null }): VNode {
  return (
    <>
      {reward !== null && <i class="bar" style={{ '--reward': `${reward * 100}%` }} />}
      {formatReward(reward)}
    </>
  )
}

function Choice(props: { name: keyof typeof CHOICES; trials: Trial[]; chosen: string | undefined }): VNode | null {
  const { name, trials, chosen = '' } = props
  const values = useMemo(() => [...new Set(trials.map((trial) => trial[name]))].sort(), [trials, name])
  if (values.length < 2) return null
  return (
    <select
      aria-label={`Filter by ${name}`}
      value={chosen}
      onChange={(event) => change({ [name]: event.currentTarget.value, page: undefined })}
    >
      <option value="">{CHOICES[name]}</option>
      {values.map((value) => (
        <option key={value} value={value}>
          {value}
        </option>
      ))}
    </select>
  )
}
