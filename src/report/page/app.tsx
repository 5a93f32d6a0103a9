import type { VNode } from 'preact'
import { useEffect, useErrorBoundary } from 'preact/hooks'
import { addKnown } from '../../results/add-known.ts'
import { formatCost, formatSeconds, plural } from '../../text/format.ts'
import type { PageData } from '../page-data.ts'
import { LiveTrials } from './live.tsx'
import { formatMoment } from './numbers.ts'
import { Overview } from './overview.tsx'
import { Badge, Note, Tabs } from './parts.tsx'
import { href, type Route, useRoute } from './route.ts'
import type { Scope } from './run.ts'
import { useRun } from './server.ts'
import { TrialView } from './trial.tsx'
import { TrialList } from './trial-list.tsx'

export function App({ inline }: { inline: PageData | null }): VNode {
  const { run, live, fault } = useRun(inline)
  const route = useRoute()
  const place = route.trial ?? route.view ?? ''
  useEffect(() => {
    addEventListener('keydown', focusSearch)
    // The browser's own way back comes too early, before the view has its height again.
    addEventListener('click', () => history.replaceState({ scrollY }, ''), { capture: true })
  }, [])
  useEffect(() => {
    document.title = [route.trial ?? run?.manifest.run_id, 'aec report'].filter(Boolean).join(' · ')
  }, [place, run])
  useEffect(() => {
    scrollTo(0, history.state?.scrollY ?? 0)
    // The link that led here is gone, and the keyboard should go on from the new view.
    if (document.activeElement === document.body) document.querySelector('main')?.focus({ preventScroll: true })
  }, [place])
  return (
    <>
      {run && <Header run={run} live={live} route={route} />}
      <main tabIndex={-1} class={route.with ? 'full' : undefined}>
        {fault && <Note>{fault}</Note>}
        {run && <View key={place} run={run} live={live} route={route} />}
      </main>
    </>
  )
}

function View({ route, ...scope }: Scope & { route: Route }): VNode {
  const [error] = useErrorBoundary()
  if (error) return <Note>This view cannot be shown, since its data is damaged: {String(error)}</Note>
  if (route.trial) return <TrialView {...scope} route={route} />
  if (route.view === 'trials') return <TrialList {...scope} route={route} />
  return (
    <>
      {scope.live && <LiveTrials live={scope.live} />}
      <Overview {...scope} route={route} />
    </>
  )
}

function Header({ run, live, route }: Scope & { route: Route }): VNode {
  const { run_id, status, started_at, ended_at, shard, git } = run.manifest
  const costs = run.suites.flatMap(({ arms }) => arms.map(({ cost_usd }) => cost_usd))
  const cost = costs.reduce(addKnown, 0)
  const facts = [
    formatMoment(started_at),
    plural(run.trials.length, 'trial'),
    ended_at && formatSeconds((Date.parse(ended_at) - Date.parse(started_at)) / 1000),
    !live && cost !== null && formatCost(cost),
    shard && `shard ${shard.index}/${shard.count}`,
    git && `${git.revision.slice(0, 7)}${git.dirty ? ' with changes' : ''}`,
  ]
  const inTrials = route.view === 'trials' || route.trial !== undefined
  return (
    <header>
      <strong class="run-id">{run_id}</strong>
      {live ? (
        <Badge tone="live">{live.stopping ? 'stopping' : 'running'}</Badge>
      ) : (
        status !== 'completed' && <Badge tone="warn">{status === 'running' ? 'killed before its end' : status}</Badge>
      )}
      <span class="dim grow">{facts.filter(Boolean).join(' · ')}</span>
      <Tabs
        label="Views"
        tabs={[
          ['Overview', href({ suite: route.suite }), !inTrials],
          ['Trials', href({ view: 'trials' }), inTrials],
        ]}
      />
      <button type="button" onClick={switchTheme} aria-label="Switch between light and dark">
        ◐
      </button>
    </header>
  )
}

function switchTheme(): void {
  const { style } = document.documentElement
  const dark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
  style.colorScheme = dark ? 'light' : 'dark'
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== '/' || (event.target as Element).matches('input, textarea, select')) return
  event.preventDefault()
  document.querySelector<HTMLElement>('input[type=search]')?.focus()
}
