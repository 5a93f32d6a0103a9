import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatCost, formatCount, formatInterval, formatReward, formatSeconds, plural } from '../../text/format.ts'
import type { PageArm } from '../page-data.ts'
import { Breakdowns } from './breakdowns.tsx'
import { Endings, Movers, RewardAndCost } from './charts.tsx'
import { Gate, toneOf } from './gate.tsx'
import { Grid } from './grid.tsx'
import { Intervals } from './intervals.tsx'
import { Badge, Card, FiguresHead, Note } from './parts.tsx'
import { colourOf } from './plot.tsx'
import { href, type Route } from './route.ts'
import type { Scope, Suite } from './run.ts'

export function Overview({ run: { suites }, live, route }: Scope & { route: Route }): VNode {
  const suite =
    suites.find(({ name }) => name === route.suite) ??
    (live ? undefined : suites.find(({ gate }) => gate?.state === 'failed')) ??
    suites.find(({ effects }) => effects.length > 0) ??
    suites[0]
  if (!suite) return <Note>This run has no suites.</Note>
  return (
    <>
      {suites.length > 1 && (
        <nav class="suites" aria-label="Suites">
          {suites.map(({ name, gate }) => (
            <a key={name} href={href({ suite: name })} aria-current={name === suite.name ? 'page' : undefined}>
              {name} {gate && !live && <Badge tone={toneOf(gate)}>{gate.verdict}</Badge>}
            </a>
          ))}
        </nav>
      )}
      <div class="title">
        <h1>{suite.name}</h1>
        <span class="dim">
          {plural(suite.tasks, 'task')} × {plural(suite.arms.length, 'arm')} × {plural(suite.repetitions, 'repetition')}{' '}
          · {suite.isolation}
        </span>
        {!live && !suite.benchmark_valid && <Badge tone="warn">not all benchmark-valid</Badge>}
        {suite.stopped_early && <Badge tone="warn">stopped early: estimates tend to be too extreme</Badge>}
      </div>
      <div class="cards" key={suite.name}>
        {suite.gate && <Gate suite={suite} gate={suite.gate} pending={live !== null} />}
        {suite.effects.length > 0 && <Effects suite={suite} />}
        <Arms suite={suite} />
        <Breakdowns suite={suite} route={route} />
        <div class="columns">
          <Grid suite={suite} route={route} />
          <RewardAndCost suite={suite} />
          <Endings suite={suite} />
          <Movers suite={suite} />
        </div>
      </div>
    </>
  )
}

function Effects({ suite: { effects, arms, gate } }: { suite: Suite }): VNode {
  const rows = effects.map((effect) => ({
    name: `${armName(effect)}\nvs ${effect.control}`,
    effect: effect.effect,
    interval: effect.interval,
    inner: effect.on_these_tasks.interval,
    colour: colourOf(arms.findIndex((arm) => armName(arm) === armName(effect))),
  }))
  return (
    <Card title="Treatment effects" wide={!gate}>
      {effects.some(({ effect }) => effect !== null) && (
        <>
          <Intervals label="change in mean reward" rows={rows} />
          <p class="hint">
            95% intervals. The line and the figures: on tasks like these. The band: on these very tasks.
          </p>
        </>
      )}
      {effects.map(({ sentence }) => (
        <p key={sentence}>{sentence}</p>
      ))}
    </Card>
  )
}

const ARM_COLUMNS: Record<string, (arm: PageArm) => string | number> = {
  'Mean reward': ({ mean }) => formatReward(mean),
  '95% interval': ({ interval }) => formatInterval(interval, formatReward),
  Valid: ({ valid, planned }) => `${valid} of ${planned}`,
  Invalid: ({ invalid, not_run }) => invalid - not_run,
  Intervened: ({ intervened }) => intervened,
  Cost: ({ cost_usd }) => formatCost(cost_usd),
  Tokens: ({ tokens }) => formatCount(tokens),
  Time: ({ seconds }) => formatSeconds(seconds),
}

function Arms({ suite: { name, arms } }: { suite: Suite }): VNode {
  const anyIntervened = arms.some(({ intervened }) => intervened > 0)
  const columns = Object.entries(ARM_COLUMNS).filter(([title]) => title !== 'Intervened' || anyIntervened)
  return (
    <section class="card wide scrolls" aria-label="Arms">
      <table>
        <FiguresHead name="Arm" figures={columns.map(([title]) => title)} />
        <tbody>
          {arms.map((arm, index) => (
            <tr key={armName(arm)}>
              <th scope="row">
                <i class="swatch" style={{ color: colourOf(index) }} />
                <a href={href({ view: 'trials', suite: name, arm: armName(arm) })}>{armName(arm)}</a>
              </th>
              {columns.map(([title, cell]) => (
                <td key={title} class="number">
                  {cell(arm)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {anyIntervened && <p class="hint">A trial in which a person intervened counts as invalid.</p>}
    </section>
  )
}
