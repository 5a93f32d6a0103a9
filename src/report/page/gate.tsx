import type { VNode } from 'preact'
import type { GateComparison, GateSummary, GateVerdict } from '../../contracts/summary.ts'
import { armName } from '../../evidence/trial-id.ts'
import { formatChange, formatEstimate, formatMoves, listSome, plural } from '../../text/format.ts'
import { trialsOf } from './arms.tsx'
import { Intervals } from './intervals.tsx'
import { Card, Note, type Tone } from './parts.tsx'
import { GateReplay, leadOf } from './replay.tsx'
import { href } from './route.ts'
import type { Suite } from './run.ts'

const TONES: Record<GateVerdict, Tone> = { pass: 'good', regression: 'bad', inconclusive: 'warn' }
const MAX_LEADS = 3

export function Gate({ suite, gate, pending }: { suite: Suite; gate: GateSummary; pending: boolean }): VNode {
  if (pending)
    return (
      <Card title="Gate">
        <p class="verdict">Pending</p>
        <p>The gate gives its verdict when the run ends.</p>
      </Card>
    )
  const [headline, ...grounds] = gate.message.split('\n')
  const changes = gate.comparisons.map((comparison) => ({
    name: armName(comparison),
    against: comparison.against,
    figures: <b>{formatEstimate({ mean: comparison.effect, interval: comparison.bounds }, formatChange)}</b>,
    effect: comparison.effect,
    interval: comparison.bounds,
    colour: `var(--${TONES[comparison.verdict]})`,
  }))
  const leads = gate.comparisons
    .filter(({ verdict, effect }) => verdict !== 'pass' && (effect ?? 0) < 0)
    .sort((a, b) => (a.effect ?? 0) - (b.effect ?? 0))
    .slice(0, MAX_LEADS)
  return (
    <Card title="Gate">
      <p class={`verdict ${toneOf(gate)}`}>{gate.verdict}</p>
      <p>{headline}</p>
      {changes.length > 0 && (
        <>
          <Intervals label="Change in mean reward" changes={changes} margin={gate.margin} />
          <p class="hint">The change in mean reward on these tasks. The dashed line is the margin of {gate.margin}.</p>
        </>
      )}
      {leads.map((comparison) => (
        <Lead key={armName(comparison)} suite={suite.name} gate={gate} comparison={comparison} />
      ))}
      <GateReplay gate={gate} />
      {gate.notes.length > 0 && (
        <Note>
          <p class="text">{gate.notes.join('\n')}</p>
        </Note>
      )}
      {grounds.length > 0 && (
        <details open={gate.verdict !== 'pass' && leads.length === 0}>
          <summary>Grounds</summary>
          <p class="hint text">{grounds.join('\n')}</p>
        </details>
      )}
    </Card>
  )
}

export function toneOf({ state, verdict }: GateSummary): Tone {
  return state === 'failed' ? 'bad' : state === 'passed' ? 'good' : TONES[verdict]
}

/** What changed in an arm that fell, and the way to its worst trials. */
function Lead({ suite, gate, comparison }: { suite: string; gate: GateSummary; comparison: GateComparison }): VNode {
  const arm = armName(comparison)
  const rest = comparison.fell_count - comparison.fell.length
  return (
    <div class="lead">
      <p>
        <b>{arm}</b>{' '}
        <span class="dim">
          · {plural(comparison.fell_count, 'task')} of {comparison.tasks} fell · changed:{' '}
          {listSome(comparison.changes) || 'nothing'}
        </span>
      </p>
      {comparison.fell.map((move) => (
        <a
          key={move.task}
          href={leadOf(gate, arm, move.task) ?? trialsOf(suite, arm, { task: move.task, sort: 'reward' })}
        >
          {formatMoves([move])}
        </a>
      ))}
      {rest > 0 && (
        <a
          href={href({ suite, sort: `change:${arm}` })}
          onClick={() => document.querySelector('.grid')?.closest('.card')?.scrollIntoView()}
        >
          and {rest} more
        </a>
      )}
    </div>
  )
}
