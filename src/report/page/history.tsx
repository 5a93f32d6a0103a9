import { dot, line, ruleX } from '@observablehq/plot'
import type { VNode } from 'preact'
import type { History, HistoryRun, SuiteHistory } from '../../contracts/history.ts'
import { armName } from '../../evidence/trial-id.ts'
import { totalSpent } from '../../results/spent.ts'
import { formatCost, formatReward, formatSpent, plural } from '../../text/format.ts'
import { formatCommit, MAX_NAMED_ARMS, runNotes, suiteChangesText } from '../history-words.ts'
import { formatMoment } from './numbers.ts'
import { Card, Figures, Legend, Menu, Note, paged } from './parts.tsx'
import { colourOf, LOWER_LABEL, Plot } from './plot.tsx'
import { href, type Route } from './route.ts'
import { ask } from './server.ts'
import { Text } from './text.tsx'
import { useAsync } from './use-async.ts'

const PAGE_SIZE = 25
const MAX_DOTS = 400
const TICK_WIDTH = 110
const MEASURES = {
  mean: { title: 'Reward by run', format: formatReward, y: { domain: [0, 1] } },
  cost_usd: { title: 'Cost of a trial by run', format: formatCost, y: { zero: true, nice: true, tickFormat: '$~f' } },
}

interface Arm {
  name: string
  colour: string
  /** Stands for it in the table of runs, where there are many. */
  number: string
}

export function HistoryView({ wanted, route }: { wanted: string | undefined; route: Route }): VNode {
  const { value, fault } = useAsync(async (): Promise<History> => (await ask('history')).json(), [])
  if (!value) return fault ? <Note>{fault}</Note> : <p class="hint">Reading the runs…</p>
  const suite = value.suites.find(({ name }) => name === wanted) ?? value.suites[0]
  if (!suite) return <Note>The project's .aec/runs holds no run with a valid trial.</Note>
  const all = [...new Set(suite.runs.flatMap(({ arms }) => arms.map(armName)))]
  const arms = all
    .map((name, index) => ({
      name,
      colour: colourOf(index),
      number: all.length > MAX_NAMED_ARMS ? `[${index + 1}]` : '',
    }))
    .filter(({ name }) => name === (route.arm ?? name))
  return (
    <>
      <div class="toolbar">
        <h1>
          {suite.name} <span class="dim">over {plural(suite.runs.length, 'run')}</span>
        </h1>
        {value.suites.length > 1 && (
          <Menu
            name="suite"
            label="Suite"
            values={value.suites.map(({ name }) => name)}
            route={{ suite: suite.name }}
            clears={['arm']}
          />
        )}
        {all.length > 1 && <Menu name="arm" label="Filter by arm" none="All arms" values={all} route={route} />}
      </div>
      {value.left_out.length > 0 && (
        <Note>
          <Text text={value.left_out.map(({ folder, reason }) => `Left out ${folder}: ${reason}`).join('\n')} />
        </Note>
      )}
      <Trend suite={suite} arms={arms} measure="mean" />
      {suite.runs.some(({ arms }) => arms.some(({ cost_usd }) => cost_usd)) && (
        <Trend suite={suite} arms={arms} measure="cost_usd" />
      )}
      <Steadiness suite={suite} />
      <Runs suite={suite} arms={arms} page={route.page} />
    </>
  )
}

function Trend(props: { suite: SuiteHistory; arms: Arm[]; measure: keyof typeof MEASURES }): VNode {
  const { suite, arms, measure } = props
  const { runs } = suite
  const { title, format, y } = MEASURES[measure]
  const points = arms.flatMap(({ name, colour }) =>
    runs.flatMap((run, x) => {
      const value = run.arms.find((arm) => armName(arm) === name)?.[measure] ?? null
      return value === null ? [] : { name, colour, run, x, value }
    }),
  )
  const changes = runs.flatMap(({ changes }, x) =>
    suiteChangesText(changes) ? { x: x - 0.5, title: suiteChangesText(changes) } : [],
  )
  const isCrowded = points.length > MAX_DOTS
  const titleOf = (run: HistoryRun): string => `${run.run_id}, ${formatCommit(run.git)}\n${runNotes(run)}`
  const labelOf = (run?: HistoryRun): string =>
    run ? `${run.git?.revision.slice(0, 7) ?? ''}\n${run.started_at.slice(0, 10)}` : ''
  return (
    <Card
      title={title}
      hint={
        changes.length > 0
          ? 'A dashed line marks where tasks or graders changed. The table of runs says which.'
          : undefined
      }
    >
      <Plot
        label={title}
        inputs={[suite, arms.length, arms[0]?.name]}
        options={(width) => ({
          height: 240,
          marginTop: 12,
          marginLeft: 48,
          marginRight: 36,
          marginBottom: 42,
          color: { type: 'identity' },
          x: {
            ...LOWER_LABEL,
            label: null,
            domain: [-0.5, runs.length - 0.5],
            ticks: [...runs.keys()].filter(
              (x) => (runs.length - 1 - x) % Math.ceil((runs.length * TICK_WIDTH) / width) === 0,
            ),
            tickFormat: (x: number) => labelOf(runs[x]),
          },
          y: { ...y, grid: true, ticks: 5, label: null, tickSize: 0 },
          marks: [
            ruleX(changes, {
              x: 'x',
              title: 'title',
              stroke: 'var(--warn)',
              strokeWidth: 2,
              strokeDasharray: '4 3',
              ariaDescription: 'changes',
            }),
            line(points, { x: 'x', y: 'value', z: 'name', stroke: 'colour', strokeWidth: 1.5 }),
            // With many points, one title for each run stands in for theirs.
            ruleX(isCrowded ? runs : [], {
              x: (_, x) => x,
              stroke: 'transparent',
              strokeWidth: width / runs.length,
              title: titleOf,
            }),
            dot(isCrowded ? [] : points, {
              x: 'x',
              y: 'value',
              fill: 'colour',
              r: runs.length > 50 ? 1.5 : 3.5,
              title: ({ name, value, run }) => `${name}: ${format(value)}\n${titleOf(run)}`,
            }),
          ],
        })}
      />
      <Legend items={arms.map(({ name, colour, number }) => [`${number} ${name}`, colour])} />
    </Card>
  )
}

function Steadiness({ suite: { flaky, always_passed, never_passed, pass_reward } }: { suite: SuiteHistory }): VNode {
  const lists = {
    Flaky: flaky.map(({ task, arm, passed, trials }) => `${task}\n    ${arm} passed ${passed} of ${trials}`),
    'Always passed': always_passed,
    'Never passed': never_passed,
  }
  return (
    <Card
      title="Tasks"
      hint={`Since each task or its grader last changed. A trial passes with a reward of ${pass_reward}. A flaky task both passed and failed while its agent stayed the same.`}
    >
      <div class="lists">
        {Object.entries(lists).map(([title, tasks]) => (
          <section key={title} aria-label={title}>
            <h3>
              {title} <span class="dim">{tasks.length}</span>
            </h3>
            <Text text={tasks.join('\n')} />
          </section>
        ))}
      </div>
    </Card>
  )
}

function Runs({ suite, arms, page }: { suite: SuiteHistory; arms: Arm[]; page: string | undefined }): VNode {
  const [shown, pager] = paged(suite.runs.toReversed(), page, PAGE_SIZE)
  const rows = shown.map((run) => {
    const query = new URLSearchParams(location.search)
    query.set('run', run.folder)
    const name = (
      <>
        <a href={`?${query}${href({ suite: suite.name })}`} title={run.run_id}>
          {formatMoment(run.started_at)}
        </a>
        <div class="hint">{runNotes(run)}</div>
      </>
    )
    const means = arms.map(({ name }) => formatReward(run.arms.find((arm) => armName(arm) === name)?.mean ?? null))
    return [name, formatCommit(run.git), formatSpent(totalSpent(run.arms)), ...means]
  })
  return (
    <Card title="Runs" hint="The mean reward of each arm, with the newest run first.">
      <Figures head={['started', 'commit', 'spent', ...arms.map(({ name, number }) => number || name)]} rows={rows} />
      {pager}
    </Card>
  )
}
