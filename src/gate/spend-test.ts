import { tQuantile } from '../analysis/distributions.ts'
import { meanOf, sampleOf } from '../analysis/rewards.ts'
import { type GateSettings, MEASURES, type Measure } from '../contracts/gate.ts'
import type { GateComparison, SpendRatio } from '../contracts/summary.ts'
import type { Pairs } from './pairs.ts'
import type { Finding } from './sequential-test.ts'

/** Equal costs must not seem to have risen by rounding, of a sum or of a stored figure. */
const ROUNDING = 1e-5

export type Ratios = NonNullable<GateComparison['ratios']>

/** How cost, tokens and time compare in the trials that a look saw. `shared` is the number of comparisons. */
export function ratiosOf(
  pairs: Pairs,
  look: Pick<Finding, 'alpha' | 'trials'>,
  settings: GateSettings,
  shared: number,
): Ratios {
  const { max_increase = {}, max_invalid } = settings
  const ratios: Ratios = {}
  const scored = pairs.known('reward', look.trials).old.length
  for (const measure of MEASURES) {
    const { old, fresh } = pairs.known(measure, look.trials)
    const most = max_increase[measure]
    if (most === undefined && !old.some(Boolean)) continue
    const levels = { lower: look.alpha / (shared * (Object.keys(max_increase).length || 1)), upper: look.alpha }
    const ratio = ratioOf(old, fresh, levels)
    // The trials whose figure is unknown may be the dear ones.
    const isKnown = old.length >= scored * (1 - max_invalid)
    if (most !== undefined)
      ratio.limit = { max_increase: most, state: isKnown ? stateOf(old, fresh, 1 + most, levels) : 'open' }
    ratios[measure] = ratio
  }
  return ratios
}

/** A rise that is shown to be over its limit is a regression, and one that is still open holds back a pass. */
export function withSpend(finding: Finding, ratios: Ratios): Finding {
  if (finding.verdict === 'regression' || finding.reason === 'missing-data') return finding
  if (measuresIn(ratios, 'over').length > 0) return { ...finding, verdict: 'regression', reason: 'cost' }
  const isHeldBack = finding.verdict === 'pass' && measuresIn(ratios, 'open').length > 0
  return isHeldBack ? { ...finding, verdict: 'inconclusive', reason: 'noise' } : finding
}

export function measuresIn(ratios: Ratios, state: 'over' | 'open'): Measure[] {
  return MEASURES.filter((measure) => ratios[measure]?.limit?.state === state)
}

type Levels = { lower: number; upper: number }

function ratioOf(old: number[], fresh: number[], levels: Levels): SpendRatio {
  const base = meanOf(old)
  if (!(base > 0)) return { trials: old.length, ratio: null, interval: null }
  const ratio = meanOf(fresh) / base
  const bounds = excessOver(old, fresh, ratio, levels)
  return {
    trials: old.length,
    ratio,
    interval: bounds && [Math.max(0, ratio + bounds[0] / base), ratio + bounds[1] / base],
  }
}

function stateOf(old: number[], fresh: number[], factor: number, levels: Levels): 'over' | 'within' | 'open' {
  const bounds = excessOver(old, fresh, factor * (1 + ROUNDING), levels)
  if (!bounds) return 'open'
  return bounds[0] > 0 ? 'over' : bounds[1] <= 0 ? 'within' : 'open'
}

/** One-sided bounds on the mean of new − factor × old. */
function excessOver(old: number[], fresh: number[], factor: number, { lower, upper }: Levels): [number, number] | null {
  const { n, mean, variance } = sampleOf(fresh.map((figure, index) => figure - factor * (old[index] as number)))
  if (n < 2) return null
  const se = Math.sqrt(variance / n)
  return [mean + tQuantile(lower, n - 1) * se, mean - tQuantile(upper, n - 1) * se]
}
