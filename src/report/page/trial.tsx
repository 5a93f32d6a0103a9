import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { formatReward, plural } from '../../text/format.ts'
import { DIFF_PATH } from '../page-data.ts'
import { Attempts } from './attempts.tsx'
import { Changes } from './changes.tsx'
import { Files } from './files.tsx'
import { Controls } from './live.tsx'
import { Outcome, RecordFacts } from './outcome.tsx'
import { type Parting, partingOf } from './parting.ts'
import { Note, Tabs } from './parts.tsx'
import { BASELINE, BaselinePane, hasBaseline, TrialReplay } from './replay.tsx'
import { href, hrefWith, type Route } from './route.ts'
import type { Scope } from './run.ts'
import { Trajectory } from './trajectory.tsx'
import { Ending } from './trial-list.tsx'
import { type OpenTrial, type Pane, useTrial } from './use-trial.ts'
import { Verdict } from './verdict.tsx'
import { World } from './world.tsx'

const TABS = { Verdict, Changes, World, Trajectory, Files, Record: RecordFacts }
type Tab = keyof typeof TABS

export function TrialView({ route, ...scope }: Scope & { route: Route }): VNode {
  const { trials } = scope.run
  const trial = useMemo(() => trials.find(({ id }) => id === route.trial), [trials, route.trial])
  const peers = useMemo(
    () => trials.filter((peer) => peer !== trial && peer.task === trial?.task && peer.attempt !== null),
    [trials, trial],
  )
  const other = peers.find(({ id }) => id === route.with)
  const wantsTrajectory = (open: Pick<OpenTrial, 'evidence' | 'wasUnfinished'>): boolean =>
    other !== undefined || ['World', 'Trajectory'].includes(chosenTab(open, route, trial?.kind === 'world'))
  const first = useTrial(scope, trial, { route, side: '', wantsTrajectory })
  const second = useTrial(scope, other, { route, side: '2', wantsTrajectory })
  const trees =
    first?.reading.ended && second?.reading.ended ? ([first.reading.tree, second.reading.tree] as const) : null
  const parting = useMemo(
    () => trees && partingOf(...trees),
    [trees?.[0], trees?.[1], first?.reading.read, second?.reading.read, !trees],
  )
  if (!trial || !first) return <Note>This run has no trial {route.trial}.</Note>
  const compare = (id: string): void => location.assign(href({ trial: trial.id, with: id }))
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
      {trees && <WhereTheyPart parting={parting} />}
      <div class="panes">
        <TrialPane {...scope} open={first} route={route} parting={parting?.lines[0]} />
        {second && (
          <TrialPane key={second.trial.id} {...scope} open={second} route={route} parting={parting?.lines[1]} />
        )}
        {route.with === BASELINE && first.evidence && hasBaseline(first.evidence.record) && (
          <BaselinePane open={first} evidence={first.evidence} route={route} />
        )}
      </div>
    </>
  )
}

function WhereTheyPart({ parting }: { parting: Parting | null }): VNode {
  if (!parting) return <Note>The two trials did the same, as far as their trajectories have been read.</Note>
  const { noun, alike, lines } = parting
  const [line, line2] = lines.map((line) => line?.number.toString())
  const ended = !line ? 'first' : !line2 ? 'second' : null
  return (
    <Note>
      <p>
        They part at{' '}
        <a
          href={hrefWith({ tab: 'trajectory', line, line2, find: undefined, find2: undefined })}
        >{`${noun} ${alike + 1}`}</a>
        {alike > 0 && `, after ${plural(alike, noun)} alike`}.{ended && ` The ${ended} trial has no further one.`}
      </p>
    </Note>
  )
}

function TrialPane({
  run,
  live,
  open,
  route,
  parting,
}: Scope & { open: OpenTrial } & Pick<Pane, 'route' | 'parting'>): VNode {
  const { trial, evidence, fault, active, earlier } = open
  // The run's rows leave out the reward of a trial in which a person intervened.
  const reward = evidence?.record ? evidence.record.evaluation.reward : earlier ? null : trial.reward
  const tab = chosenTab(open, route, trial.kind === 'world')
  const View = TABS[tab]
  return (
    <article aria-label={trial.id}>
      <section class="card">
        <div class="title">
          <h2>
            {trial.arm} <span class="dim">#{trial.repetition}</span>
          </h2>
          {!earlier && <Ending trial={trial} live={live} />}
          {!active && reward !== null && (
            <span class="reward">
              <small>reward</small> {formatReward(reward)}
            </span>
          )}
        </div>
        <Outcome {...open} />
        <TrialReplay record={evidence?.record} route={route} />
        <Attempts run={run} open={open} />
      </section>
      <div>
        {active && <Controls running={active} disabled={live?.silent} />}
        {fault && <Note>{fault}</Note>}
        {evidence && (
          <>
            <Tabs
              label="Parts of the trial"
              tabs={tabsOf(open, trial.kind === 'world').map((name) => [
                name,
                hrefWith({ tab: name.toLowerCase() }),
                name === tab,
              ])}
            />
            <View {...open} evidence={evidence} route={route} parting={parting} />
          </>
        )}
      </div>
    </article>
  )
}

function tabsOf({ evidence }: Pick<OpenTrial, 'evidence'>, isWorld: boolean): Tab[] {
  const record = evidence?.record
  const hasDiff = record?.artefacts.some(({ path }) => path === DIFF_PATH)
  const has = { Verdict: record, Changes: hasDiff, World: isWorld, Trajectory: true, Files: record, Record: record }
  return (Object.keys(TABS) as Tab[]).filter((name) => has[name])
}

/** A scored trial opens on its verdict. One that ends while it is being read stays as it was. */
function chosenTab(open: Pick<OpenTrial, 'evidence' | 'wasUnfinished'>, route: Route, isWorld: boolean): Tab {
  const named = tabsOf(open, isWorld).find((name) => name.toLowerCase() === route.tab)
  if (named) return named
  if (route.line || route.find || open.wasUnfinished) return 'Trajectory'
  if (route.with) return isWorld && route.with !== BASELINE ? 'World' : 'Trajectory'
  return open.evidence?.record ? 'Verdict' : 'Trajectory'
}
