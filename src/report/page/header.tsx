import type { VNode } from 'preact'
import { totalSpent } from '../../results/spent.ts'
import { formatSeconds, formatSpent, plural } from '../../text/format.ts'
import { formatCommit } from '../history-words.ts'
import { formatMoment } from './numbers.ts'
import { Badge, Tabs } from './parts.tsx'
import { href, type Route } from './route.ts'
import { failuresOf, type Scope, type Suite, withLiveSpend } from './run.ts'
import { switchTheme } from './theme.ts'

export function Header({ run, live, route, suite }: Scope & { route: Route; suite: Suite | undefined }): VNode {
  const { run_id, started_at, ended_at, shard, git } = run.manifest
  const spent = totalSpent(run.suites.map((suite) => withLiveSpend(suite, live)))
  const facts = [
    formatMoment(started_at),
    plural(run.trials.length, 'trial'),
    ended_at && formatSeconds((Date.parse(ended_at) - Date.parse(started_at)) / 1000),
    spent.complete || spent.usd > 0 ? `${formatSpent(spent)} spent` : 'cost unknown',
    shard && `shard ${shard.index}/${shard.count}`,
    git && formatCommit(git),
  ]
  const failing = run.suites.filter((suite) => failuresOf(suite, live) > 0)
  const failures = failing.reduce((sum, suite) => sum + failuresOf(suite, live), 0)
  const view = route.trial ? 'trials' : route.view
  const tab = (title: string, own?: string): [string, string, boolean] => [
    title,
    href({ view: own, suite: run.suites.length > 1 ? suite?.name : undefined }),
    view === own,
  ]
  return (
    <header>
      <strong class="run-id">{run_id}</strong>
      <Standing run={run} live={live} />
      {failures > 0 && (
        <a href={href({ suite: (failing.find((one) => one === suite) ?? failing[0])?.name })}>
          <Badge tone="bad">{plural(failures, 'test case')} failed</Badge>
        </a>
      )}
      <span class="dim grow">{facts.filter(Boolean).join(' · ')}</span>
      <Tabs
        label="Views"
        tabs={[tab('Overview'), tab('Trials', 'trials'), ...(run.served ? [tab('History', 'history')] : [])]}
      />
      <button type="button" onClick={switchTheme} aria-label="Switch between light and dark">
        ◐
      </button>
    </header>
  )
}

function Standing({ run: { manifest }, live }: Scope): VNode | null {
  if (live?.silent) return <Badge tone="warn">suspended, or too busy to answer</Badge>
  if (live) return <Badge tone="live">{live.stopping ? 'stopping' : 'running'}</Badge>
  if (manifest.status === 'completed') return null
  return <Badge tone="warn">{manifest.status === 'running' ? 'killed before its end' : manifest.status}</Badge>
}
