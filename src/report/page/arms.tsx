import type { ComponentChildren, VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { RANKING_HINT, rankingTable } from '../ranking-table.ts'
import { armLines, armTable, standingLines } from '../summary-blocks.ts'
import { Card, Figures } from './parts.tsx'
import { colourOf } from './plot.tsx'
import { href } from './route.ts'
import type { Suite } from './run.ts'

/** More lines than this start folded. */
const OPEN_LINES = 6

/** The terminal's own table and lines, so that the two cannot differ. */
export function Arms({ suite }: { suite: Suite }): VNode {
  const [head = [], ...rows] = armTable(suite.arms).table
  const lines = suite.arms.flatMap(armLines)
  return (
    <Card title="Arms">
      <Figures
        head={head}
        rows={rows.map(([name = '', ...cells]) => [<ArmLink key={name} suite={suite} name={name} />, ...cells])}
      />
      <p class="hint">{standingLines(suite).join(' ')}</p>
      <details open={lines.length <= OPEN_LINES}>
        <summary>Notes on the arms</summary>
        <p class="hint text">{lines.join('\n')}</p>
      </details>
    </Card>
  )
}

export function Ranking({ suite }: { suite: Suite }): VNode | null {
  const { ranking } = suite
  if (!ranking) return null
  const [head = [], ...rows] = rankingTable(ranking, suite.arms)
  const links = ranking.arms.map(armName).map((name, row) => (
    <ArmLink key={name} suite={suite} name={name}>
      {rows[row]?.[0]}
    </ArmLink>
  ))
  return (
    <Card title="Which agent">
      <p class="answer">{ranking.sentence}</p>
      <Figures head={head} rows={rows.map(([, ...cells], row) => [links[row], ...cells])} />
      <p class="hint">{RANKING_HINT}</p>
    </Card>
  )
}

function ArmLink({ suite, name, children }: { suite: Suite; name: string; children?: ComponentChildren }): VNode {
  return (
    <>
      <span class="swatch" style={{ color: colourOfArm(suite, name) }} />
      <a href={trialsOf(suite.name, name)}>{children ?? name}</a>
    </>
  )
}

export function colourOfArm({ arms }: Suite, name: string): string {
  return colourOf(arms.findIndex((arm) => armName(arm) === name))
}

/** The address of an arm's trials. */
export function trialsOf(suite: string, arm: string, more: Record<string, string> = {}): string {
  const [agent, treatment] = arm.split('/')
  return href({ view: 'trials', suite, agent, treatment, ...more })
}
