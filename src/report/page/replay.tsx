import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { TrialRecord } from '../../contracts/record.ts'
import { BASELINE_TRAJECTORY, type Difference } from '../../contracts/replay.ts'
import type { GateComparison, GateSummary } from '../../contracts/summary.ts'
import { armName } from '../../evidence/trial-id.ts'
import { formatCost, formatReward, plural } from '../../text/format.ts'
import { describeFreePass, describeGroup, describePayment } from '../../text/replay.ts'
import { describeRatios } from '../../text/spend.ts'
import type { Evidence } from './evidence.ts'
import { href, type Route } from './route.ts'
import { Trajectory } from './trajectory.tsx'
import { useTrajectory } from './use-trajectory.tsx'
import type { OpenTrial } from './use-trial.ts'

/** In the address, in place of another trial's id. */
export const BASELINE = 'baseline'
const OPEN_GROUPS = 1

/** For a gate: what was spent, replayed and saved, and where trials left the recording. */
export function GateReplay({ gate: { replay, comparisons } }: { gate: GateSummary }): VNode {
  const payment = replay && describePayment(replay)
  return (
    <>
      {comparisons.map((comparison) => (
        <Spent key={armName(comparison)} comparison={comparison} />
      ))}
      {replay?.free_pass && <p>Free pass: {describeFreePass(replay.free_pass)}</p>}
      {payment && <p>{payment}</p>}
      {replay?.differences.map((group, index) => (
        <details key={group.where} open={index < OPEN_GROUPS}>
          <summary>{describeGroup(group)}</summary>
          <Texts difference={group} />
        </details>
      ))}
    </>
  )
}

/** The way from a task that fell to its worst trial, beside the baseline's. */
export function leadOf({ replay }: GateSummary, arm: string, task: string): string | undefined {
  const lead = replay?.leads.find((lead) => lead.arm === arm && lead.task === task)
  return lead && href({ trial: lead.trial, with: BASELINE })
}

/** For a trial: what it replayed, and where it first differed. */
export function TrialReplay({ record, route }: { record?: TrialRecord | null; route: Route }): VNode | null {
  if (!record?.replay) return null
  const { baseline_calls, saved_usd, resumed_calls, difference } = record.replay
  const { paid_usd = null, cost_usd } = record.usage
  const facts = [
    record.replay.pass &&
      `Replayed ${plural(baseline_calls, 'call')} of the baseline${cost_usd === null ? '' : `, which saved ${formatCost(saved_usd)}`}.`,
    resumed_calls > 0 && `Went on from ${plural(resumed_calls, 'call')} of an earlier attempt.`,
    paid_usd !== null && `Paid ${formatCost(paid_usd)}.`,
  ]
  return (
    <section aria-label="Replay">
      <p class="hint">{facts.filter(Boolean).join(' ')}</p>
      {difference && (
        <>
          <p>
            Call {difference.call} is the first to differ, in {difference.where}.
          </p>
          <Texts difference={difference} />
        </>
      )}
      {hasBaseline(record) && route.with !== BASELINE && (
        <a href={href({ trial: record.trial_id, with: BASELINE })}>Show the baseline's trial beside it</a>
      )}
    </section>
  )
}

export function hasBaseline(record?: TrialRecord | null): boolean {
  return record?.artefacts.some(({ path }) => path === BASELINE_TRAJECTORY) ?? false
}

/** The baseline's trial, as its recorded calls show it. */
export function BaselinePane({
  open,
  evidence: own,
  route,
}: {
  open: OpenTrial
  evidence: Evidence
  route: Route
}): VNode {
  const evidence = useMemo(
    (): Evidence => ({ ...own, read: (_, ...range) => own.read(BASELINE_TRAJECTORY, ...range) }),
    [own],
  )
  const reading = useTrajectory(evidence, { follows: false, isWanted: true })
  return (
    <article aria-label="The baseline's trial">
      <section class="card">
        <div class="title">
          <h2>
            Baseline <span class="dim">#{open.trial.repetition}</span>
          </h2>
          <span class="reward">
            <small>reward</small> {formatReward(own.record?.replay?.baseline_reward ?? null)}
          </span>
        </div>
        <p class="hint">Rebuilt from its recorded model calls. Values that vary from run to run are masked.</p>
      </section>
      <div>
        <Trajectory {...open} side="2" evidence={evidence} reading={reading} route={route} />
      </div>
    </article>
  )
}

function Spent({ comparison }: { comparison: GateComparison }): VNode | null {
  const ratios = describeRatios(comparison)
  return ratios ? <p class="hint">{`${armName(comparison)} spent: ${ratios}.`}</p> : null
}

function Texts({ difference: { before, after } }: { difference: Difference }): VNode {
  return (
    <div class="difference">
      {before !== null && <del>{before}</del>}
      {after !== null && <ins>{after}</ins>}
    </div>
  )
}
