import type { VNode } from 'preact'
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks'
import type { PageData } from '../page-data.ts'
import { Header } from './header.tsx'
import { HistoryView } from './history.tsx'
import { LiveTrials } from './live.tsx'
import { Overview } from './overview.tsx'
import { Note } from './parts.tsx'
import { type Route, useRoute } from './route.ts'
import { failuresOf, type Scope, type Suite } from './run.ts'
import { useRun } from './server.ts'
import { TrialView } from './trial.tsx'
import { TrialList } from './trial-list.tsx'
import { useScroll } from './use-scroll.ts'

export function App({ inline }: { inline: PageData | null }): VNode {
  const { run, live, fault } = useRun(inline)
  const route = useRoute()
  const place = route.trial ?? route.view ?? ''
  const suite = useChosenSuite(run && { run, live }, route)
  useScroll(route, run && place)
  useEffect(() => addEventListener('keydown', focusSearch), [])
  useEffect(() => {
    document.title = [route.trial ?? run?.manifest.run_id, 'aec report'].filter(Boolean).join(' · ')
  }, [place, run])
  return (
    <>
      {run && <Header run={run} live={live} route={route} suite={suite} />}
      <main tabIndex={-1} class={route.with ? 'full' : undefined}>
        {fault && <Note>{fault}</Note>}
        {run && <View key={place} run={run} live={live} route={route} suite={suite} />}
      </main>
    </>
  )
}

function View({ route, suite, ...scope }: Scope & { route: Route; suite: Suite | undefined }): VNode {
  const [error] = useErrorBoundary()
  if (error) return <Note>This view cannot be shown, since its data is damaged: {String(error)}</Note>
  if (route.trial) return <TrialView {...scope} route={route} />
  if (route.view === 'trials') return <TrialList {...scope} route={route} />
  if (route.view === 'history' && scope.run.served)
    return <HistoryView wanted={route.suite ?? suite?.name} route={route} />
  return (
    <>
      {scope.live && <LiveTrials live={scope.live} />}
      {suite ? <Overview {...scope} suite={suite} route={route} /> : <Note>This run has no suites.</Note>}
    </>
  )
}

/** The suite that the address names, or else the last one that the reader saw. At first, the one with most to tell. */
function useChosenSuite(scope: Scope | null, route: Route): Suite | undefined {
  const last = useRef<string>(undefined)
  const { suites = [] } = scope?.run ?? {}
  const named = (wanted: string | undefined): Suite | undefined => suites.find(({ name }) => name === wanted)
  const suite =
    named(route.trial?.split('/', 1)[0] ?? route.suite) ??
    named(last.current) ??
    suites.find(({ gate }) => !scope?.live && gate?.state === 'failed') ??
    suites.find((suite) => failuresOf(suite, scope?.live ?? null) > 0 && suite.min_reward !== null) ??
    suites.find(({ effects }) => effects.length > 0) ??
    suites[0]
  last.current = suite?.name
  return suite
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== '/' || (event.target as Element).matches('input, textarea, select')) return
  event.preventDefault()
  document.querySelector<HTMLElement>('input[type=search]')?.focus()
}
