import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { formatReward } from '../../text/format.ts'
import { type Evidence, openEvidence, withFile } from './evidence.ts'
import { Files } from './files.tsx'
import { Controls } from './live.tsx'
import { LastWords, Outcome, RecordFacts, Verdict } from './outcome.tsx'
import { Note, Tabs } from './parts.tsx'
import { href, hrefWith, type Route } from './route.ts'
import type { Scope, Trial } from './run.ts'
import { Trajectory } from './trajectory.tsx'
import { Ending } from './trial-list.tsx'
import { useAsync } from './use-async.ts'
import { World } from './world.tsx'

/** What the tabs of one trial share. */
export interface Pane {
  evidence: Evidence
  running: boolean
  route: Route
  /** Ends the names under which this pane keeps its place in the address, since two may stand side by side. */
  side: '' | '2'
  onPick(path: string, file: File): void
}

const TABS = { World, Trajectory, Verifier: Verdict, Files, Record: RecordFacts }

export function TrialView({ route, ...scope }: Scope & { route: Route }): VNode {
  const { trials } = scope.run
  const trial = useMemo(() => trials.find(({ id }) => id === route.trial), [trials, route.trial])
  const peers = useMemo(
    () => trials.filter((peer) => peer !== trial && peer.task === trial?.task && peer.attempt !== null),
    [trials, trial],
  )
  if (!trial) return <Note>This run has no trial {route.trial}.</Note>
  const other = peers.find(({ id }) => id === route.with)
  const compare = (id: string): void => location.assign(href({ trial: trial.id, with: id, tab: route.tab }))
  return (
    <>
      <div class="toolbar">
        <h1>
          <a href={href({ suite: trial.suite })}>{trial.suite}</a> <span class="dim">/</span>{' '}
          <a href={href({ view: 'trials', suite: trial.suite, task: trial.task })}>{trial.task}</a>
        </h1>
        {peers.length > 0 && (
          <select aria-label="Compare with" value={other?.id ?? ''} onChange={(e) => compare(e.currentTarget.value)}>
            <option value="">{other ? 'Stop comparing' : 'Compare with…'}</option>
            {peers.map(({ id, suite, arm, repetition, reward }) => (
              <option key={id} value={id}>
                {`${suite === trial.suite ? '' : `${suite}: `}${arm} #${repetition} · ${formatReward(reward)}`}
              </option>
            ))}
          </select>
        )}
      </div>
      <div class="panes">
        <TrialPane {...scope} trial={trial} route={route} side="" />
        {other && <TrialPane key={other.id} {...scope} trial={other} route={route} side="2" />}
      </div>
    </>
  )
}

function TrialPane({ run, live, trial, route, side }: Scope & { trial: Trial } & Pick<Pane, 'route' | 'side'>): VNode {
  const active = live?.running.find(({ id }) => id === trial.id)
  const running = active !== undefined
  const { value, fault } = useAsync(() => openEvidence(run, trial, running), [trial.id, trial.attempt, running])
  const [picked, setPicked] = useState<Evidence>()
  const evidence = picked ?? value
  const record = evidence?.record ?? null
  // The run's rows leave out the reward of a trial in which a person intervened.
  const reward = record?.evaluation.reward ?? trial.reward
  const names = (Object.keys(TABS) as (keyof typeof TABS)[]).filter((name) =>
    record ? name !== 'World' || record.task.kind === 'world' : name === 'Trajectory',
  )
  const tab = names.find((name) => name.toLowerCase() === route.tab) ?? names[0] ?? 'Trajectory'
  const Tab = TABS[tab]
  return (
    <article aria-label={trial.id}>
      <section class="card">
        <div class="title">
          <h2>
            {trial.arm} <span class="dim">#{trial.repetition}</span>
          </h2>
          <Ending trial={trial} live={live} />
          {!running && reward !== null && (
            <span class="reward">
              <small>reward</small> {formatReward(reward)}
            </span>
          )}
        </div>
        <Outcome record={record} running={active} />
        {evidence && <LastWords evidence={evidence} side={side} />}
      </section>
      <div>
        {active && <Controls running={active} />}
        {fault && <Note>{fault}</Note>}
        {evidence && (
          <>
            <Tabs
              label="Parts of the trial"
              tabs={names.map((name) => [name, hrefWith({ tab: name.toLowerCase() }), name === tab])}
            />
            <Tab
              evidence={evidence}
              running={running}
              route={route}
              side={side}
              onPick={(path, file) => setPicked(withFile(evidence, path, file))}
            />
          </>
        )}
      </div>
    </article>
  )
}
