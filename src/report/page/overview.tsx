import type { VNode } from 'preact'
import { plural } from '../../text/format.ts'
import { Arms, Ranking } from './arms.tsx'
import { Breakdowns } from './breakdowns.tsx'
import { Effects } from './effects.tsx'
import { Endings, Movers } from './endings.tsx'
import { Failures } from './failures.tsx'
import { RewardAndCost } from './frontier.tsx'
import { Gate, toneOf } from './gate.tsx'
import { Grid } from './grid.tsx'
import { Badge } from './parts.tsx'
import { href, type Route } from './route.ts'
import { failuresOf, type Scope, type Suite, withLiveSpend } from './run.ts'

export function Overview({ run: { suites }, live, suite, route }: Scope & { suite: Suite; route: Route }): VNode {
  return (
    <>
      {suites.length > 1 && (
        <nav class="suites" aria-label="Suites">
          {suites.map((one) => (
            <a key={one.name} href={href({ suite: one.name })} aria-current={one === suite ? 'page' : undefined}>
              {one.name} <Mark suite={one} live={live} />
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
        <Failures suite={suite} />
        {suite.gate && <Gate suite={suite} gate={suite.gate} pending={live !== null} />}
        {suite.effects.length > 0 && <Effects suite={suite} />}
        <Ranking suite={suite} />
        {suite.ranking && <RewardAndCost suite={suite} />}
        <Arms suite={withLiveSpend(suite, live)} />
        <Breakdowns suite={suite} route={route} />
        <Grid suite={suite} route={route} />
        <div class="columns">
          {!suite.ranking && <RewardAndCost suite={suite} />}
          <Endings suite={suite} />
          <Movers suite={suite} />
        </div>
      </div>
    </>
  )
}

function Mark({ suite, live }: { suite: Suite } & Pick<Scope, 'live'>): VNode | null {
  const { gate } = suite
  if (failuresOf(suite, live) > 0 && gate?.state !== 'failed') return <Badge tone="bad">failed</Badge>
  return gate && !live ? <Badge tone={toneOf(gate)}>{gate.verdict}</Badge> : null
}
