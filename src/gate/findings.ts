import { countMoved, movedMost, unpaired } from '../analysis/effects.ts'
import type { GateSettings } from '../contracts/gate.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { GateComparison, GateSummary, SpendRatio } from '../contracts/summary.ts'
import { armName, trialId, trialPath } from '../evidence/trial-id.ts'
import { formatChange, formatInterval, formatMoves, listSome, plural } from '../text/format.ts'
import { describePower } from '../text/gate-power.ts'
import { describeRatios, nameMeasures } from '../text/spend.ts'
import { powerOf } from './power.ts'
import type { Finding } from './sequential-test.ts'
import { measuresIn } from './spend-test.ts'
import type { GateTally } from './tally.ts'
import type { Basis } from './terms.ts'

/** A drop of exactly the margin must not slip through by rounding. */
const ROUNDING = 1e-9

type Explained = Pick<GateSummary, 'verdict' | 'reason' | 'state' | 'message' | 'comparisons'>

/** The verdict of a gate that has taken all the looks it needs. */
export function explainFindings(
  suite: SuiteManifest,
  basis: Basis,
  settings: GateSettings,
  tally: GateTally,
): Explained {
  const results = tally.results()
  const comparisons = results.map(({ match, finding, ratios, tasks: seen }): GateComparison => {
    const { arm, against, changes } = match
    const { verdict, reason, pairing, bounds } = finding
    const facts = {
      tasks: pairing?.pairs.length ?? 0,
      dropped: tally.methodOf(armName(arm)) === 'free' ? [] : unpaired(pairing, seen),
      effect: pairing?.effect ?? null,
      bounds,
    }
    const fell = movedMost(pairing, seen, (change) => -change)
    const fell_count = countMoved(pairing, (change) => -change)
    return {
      agent: arm.agent,
      treatment: arm.treatment,
      against,
      verdict,
      reason,
      ...facts,
      fell,
      fell_count,
      changes,
      ratios,
    }
  })
  const { headline, ...outcome } = outcomeOf(comparisons, settings, tally.invalidShare)
  const lines = [headline]
  const { taken, looks } = tally.last
  if (taken === 0) lines.push('Settled by the free pass, which pays for no call.')
  else if (taken < looks)
    lines.push(`Settled at look ${taken} of ${looks}. An estimate from an early stop tends to be too extreme.`)
  for (const [index, comparison] of comparisons.entries()) {
    const isFree = tally.methodOf(armName(comparison)) === 'free'
    lines.push(
      ...(isFree ? freePassLines(comparison) : comparisonLines(comparison, results[index]?.finding as Finding, suite)),
    )
  }
  if (outcome.reason === 'noise' && comparisons.some(({ bounds }) => (bounds?.[0] ?? -1) <= -settings.margin)) {
    const control = basis.matches.flatMap(
      ({ against, stored }) => stored ?? tally.live?.rewards.of(against, basis.tasks) ?? [],
    )
    lines.push(describePower(powerOf(suite, basis, settings, control), settings))
  }
  if (outcome.verdict === 'regression' && comparisons.some((arm) => tally.methodOf(armName(arm)) === 'paired'))
    lines.push(
      `Replay assumes that the model has not changed. To confirm, run the old and the new agent side by side with "control".`,
    )
  return { ...outcome, message: lines.join('\n'), comparisons }
}

function outcomeOf(
  comparisons: GateComparison[],
  { margin, max_invalid, on_inconclusive }: GateSettings,
  invalidShare: number,
): Pick<Explained, 'verdict' | 'reason' | 'state'> & { headline: string } {
  const has = (reason: Finding['reason']): boolean => comparisons.some((comparison) => comparison.reason === reason)
  const fail = (reason: Finding['reason'], why: string): ReturnType<typeof outcomeOf> => {
    const verdict = reason && reason !== 'cost' ? 'inconclusive' : 'regression'
    return {
      verdict,
      reason,
      state: 'failed',
      headline: `Gate failed (${verdict}${reason ? `, ${reason}` : ''}): ${why}`,
    }
  }
  const measures = (state: 'over' | 'open', test: (ratio: SpendRatio) => boolean = () => true): string =>
    nameMeasures(
      comparisons.flatMap(({ ratios = {} }) =>
        measuresIn(ratios, state).filter((measure) => test(ratios[measure] as SpendRatio)),
      ),
    )
  if (comparisons.some(({ verdict, reason }) => verdict === 'regression' && !reason))
    return fail(null, 'the score fell on these tasks by more than noise explains.')
  if (has('cost'))
    return fail('cost', `${measures('over')} rose by more than "max_increase" allows, and noise does not explain it.`)
  if (has('missing-data') || invalidShare > max_invalid)
    return fail(
      'missing-data',
      `too many trials are invalid (max_invalid is ${max_invalid}). They are not scored 0. Fix the cause, then resume the run.`,
    )
  if (has('zero-baseline'))
    return fail('zero-baseline', 'the control scores 0 everywhere, so nothing could fall below it.')
  if (comparisons.every(({ verdict }) => verdict === 'pass'))
    return {
      verdict: 'pass',
      reason: null,
      state: 'passed',
      headline: `Gate passed: a drop of ${margin} or more is ruled out.`,
    }
  if (comparisons.some(({ reason, effect }) => reason === 'noise' && (effect ?? -1) <= ROUNDING - margin))
    return fail('noise', `the score fell by the margin of ${margin} or more, though noise could explain it.`)
  const risen = measures('open', ({ ratio, limit }) => (ratio ?? 0) > 1 + (limit?.max_increase ?? 0) + ROUNDING)
  if (risen) return fail('noise', `${risen} rose by more than "max_increase" allows, though noise could explain it.`)
  const isRewardOpen = comparisons.some(({ bounds }) => (bounds?.[0] ?? -1) <= -margin)
  const why = isRewardOpen
    ? `there are too few trials to show a drop, or to rule out one of ${margin}.`
    : `too few trials have a known ${measures('open')} to show a rise over "max_increase", or to rule one out.`
  if (on_inconclusive === 'fail') return fail('noise', why)
  return {
    verdict: 'inconclusive',
    reason: 'noise',
    state: 'skipped',
    headline: `Gate warning (inconclusive, noise): ${why}`,
  }
}

function ratioLines(comparison: GateComparison): string[] {
  const ratios = describeRatios(comparison)
  return ratios ? [`  Spent: ${ratios}.`] : []
}

function freePassLines(comparison: GateComparison): string[] {
  const { bounds, fell } = comparison
  const lines = [
    `${armName(comparison)} against baseline: effect ${formatChange(bounds?.[0] ?? null)} or better, even if each trial that left its recording scored 0 (pass).`,
  ]
  if (fell.length > 0) lines.push(`  Fell most: ${formatMoves(fell, comparison.fell_count)}.`)
  return [...lines, ...ratioLines(comparison)]
}

function comparisonLines(comparison: GateComparison, { invalid }: Finding, suite: SuiteManifest): string[] {
  const { agent, treatment, against, verdict, effect, bounds, tasks, fell, dropped, changes } = comparison
  const percent = (share: number): string => `${Math.round(share * 100)}%`
  const estimate = bounds
    ? `effect ${formatChange(effect)}, interval ${formatInterval(bounds, formatChange)} on ${plural(tasks, 'task')}`
    : 'no task has a valid trial in both'
  const small = verdict === 'pass' && bounds && bounds[1] < 0 ? ', a small but real drop' : ''
  const lines = [`${armName(comparison)} against ${against}: ${estimate} (${verdict}${small}).`]
  if (invalid.candidate + invalid.baseline > 0)
    lines.push(`  Invalid: ${percent(invalid.candidate)} of its trials, against ${percent(invalid.baseline)}.`)
  if (dropped.length > 0) lines.push(`  Left out, with no valid trial in one arm: ${listSome(dropped)}.`)
  if (fell.length > 0) lines.push(`  Fell most: ${formatMoves(fell, comparison.fell_count)}.`)
  lines.push(...ratioLines(comparison))
  if (verdict === 'pass') return lines
  lines.push(`  Changed: ${listSome(changes) || 'nothing in the agent or treatment'}.`)
  const task = fell[0]?.task ?? dropped[0]
  if (task !== undefined)
    lines.push(
      `  Evidence: ${trialPath(trialId(suite.name, task, agent, treatment, 1)).slice(0, -1)} in the run's folder.`,
    )
  return lines
}
