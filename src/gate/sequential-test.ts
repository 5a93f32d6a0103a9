import { normalQuantile } from '../analysis/distributions.ts'
import {
  clip,
  type Pairing,
  pairSamples,
  type Rewards,
  RunningSample,
  rerunError,
  type Sample,
  sumOf,
} from '../analysis/rewards.ts'
import type { GateVerdict, Interval } from '../contracts/summary.ts'
import type { Look } from './looks.ts'

/** Two arms with the same tasks, in the order in which they run. */
export interface Comparison {
  baseline: Rewards
  candidate: Rewards
}

export interface Design {
  looks: Look[]
  margin: number
  maxInvalid: number
  /** Every look uses all of a stored baseline, but only as much of a control as has run. */
  storedBaseline: boolean
  /** Whether an arm may pass against one that has never scored. */
  passesAgainstZero: boolean
  /** How many comparisons share the chance of a false alarm, if there are others beside these. */
  shared?: number
  /** Adds what a look finds about cost to what it found about one comparison's reward. */
  amend?(finding: Finding, comparison: number): Finding
}

export interface Finding {
  verdict: GateVerdict
  reason: 'noise' | 'missing-data' | 'zero-baseline' | 'cost' | null
  /** The look's level, and how many of an arm's trials it saw. */
  alpha: number
  trials: number
  pairing: Pairing | null
  se: number | null
  bounds: Interval | null
  invalid: { baseline: number; candidate: number }
}

type ArmReaders = Record<keyof Comparison, ArmReader>

/** Takes a gate's looks in turn. The rewards may be filled in meanwhile, as each look reads only its own. */
export class Gate {
  /** One for each comparison, from the look that settled it, or else the latest. */
  readonly findings: Finding[] = []
  taken = 0
  readonly #comparisons: ArmReaders[]
  readonly #design: Design

  constructor(comparisons: Comparison[], design: Design) {
    this.#comparisons = comparisons.map(({ baseline, candidate }) => ({
      baseline: new ArmReader(baseline),
      candidate: new ArmReader(candidate),
    }))
    this.#design = design
  }

  /** One regression settles it, and so do passes for all. */
  get verdict(): GateVerdict {
    if (this.findings.some(({ verdict }) => verdict === 'regression')) return 'regression'
    const passed = this.findings.length > 0 && this.findings.every(({ verdict }) => verdict === 'pass')
    return passed ? 'pass' : 'inconclusive'
  }

  /** The look that is still to be taken, if any. */
  get due(): Look | undefined {
    return this.verdict === 'inconclusive' ? this.#design.looks[this.taken] : undefined
  }

  /** Takes looks until it is settled, or the next one's trials are not all in. */
  advance(isReady: () => boolean = () => true): this {
    for (let look = this.due; look && isReady(); look = this.due) {
      for (const [index, comparison] of this.#comparisons.entries()) {
        if (this.findings[index]?.verdict === 'pass') continue
        const finding = this.#judge(comparison, look)
        this.findings[index] = this.#design.amend?.(finding, index) ?? finding
      }
      this.taken++
    }
    return this
  }

  #judge(arms: ArmReaders, { tasks, rounds, alpha }: Look): Finding {
    const { margin, maxInvalid, storedBaseline, passesAgainstZero, shared = this.#comparisons.length } = this.#design
    const baseline = arms.baseline.readTo(tasks, storedBaseline ? Infinity : rounds)
    const candidate = arms.candidate.readTo(tasks, rounds)
    const invalid = { baseline: baseline.invalidShare, candidate: candidate.invalidShare }
    const pairing = pairSamples(baseline.samples, candidate.samples)
    const seen = { alpha, trials: tasks * rounds, pairing, invalid }
    const estimate = pairing && { effect: pairing.effect, se: rerunError(pairing), quantile: normalQuantile }
    const rules = { margin, maxInvalid, shared }
    let finding = decide(seen, estimate, rules)
    if (estimate && finding.verdict === 'pass' && invalid.candidate > invalid.baseline) {
      // The share of invalid trials is itself a matter of luck, so a pass must also hold with that noise.
      const excess = invalid.candidate - invalid.baseline
      const se = Math.sqrt(estimate.se ** 2 + (excess * (1 - excess)) / seen.trials)
      const least = estimate.effect - excess + normalQuantile(alpha) * se
      if (least <= -margin) finding = decide(seen, { ...estimate, least }, rules)
    }
    if (finding.reason === 'missing-data') return finding
    if (!passesAgainstZero && !baseline.samples.some(({ mean }) => mean > 0))
      return { ...finding, verdict: 'inconclusive', reason: 'zero-baseline' }
    if (finding.verdict !== 'pass' || tasks === arms.candidate.tasks) return finding
    // A look at some of the tasks cannot pass.
    const isLower = (finding.bounds?.[1] ?? 0) < 0
    return isLower ? { ...finding, verdict: 'regression' } : { ...finding, verdict: 'inconclusive', reason: 'noise' }
  }
}

/** The verdict of one look, from an estimate of the effect. `least` is a further lower bound that must hold. */
export function decide(
  seen: Pick<Finding, 'alpha' | 'trials' | 'pairing' | 'invalid'>,
  estimate: { effect: number; se: number; quantile(p: number): number; least?: number } | null,
  { margin, maxInvalid, shared }: { margin: number; maxInvalid: number; shared: number },
): Finding {
  if (!estimate) return { verdict: 'inconclusive', reason: 'missing-data', ...seen, se: null, bounds: null }
  const { effect, se, quantile, least = Infinity } = estimate
  const { alpha, invalid } = seen
  // The missing trials may be the ones that would have gone against the verdict.
  const excess = invalid.candidate - invalid.baseline
  const lower = Math.min(least, effect + quantile(alpha) * se - Math.max(0, excess))
  const upper = effect - quantile(alpha / shared) * se + Math.max(0, -excess)
  const facts = { ...seen, se, bounds: clip([lower, upper], -1) }
  if (Math.max(invalid.baseline, invalid.candidate) > maxInvalid)
    return { verdict: 'inconclusive', reason: 'missing-data', ...facts }
  if (lower > -margin) return { verdict: 'pass', reason: null, ...facts }
  return upper < 0
    ? { verdict: 'regression', reason: null, ...facts }
    : { verdict: 'inconclusive', reason: 'noise', ...facts }
}

/** One arm as the looks see it. Each look sees at least what the one before did. */
class ArmReader {
  readonly #tasks: { rewards: Rewards[number]; running: RunningSample }[]

  constructor(arm: Rewards) {
    this.#tasks = arm.map((rewards) => ({ rewards, running: new RunningSample() }))
  }

  get tasks(): number {
    return this.#tasks.length
  }

  readTo(tasks: number, rounds: number): { samples: Sample[]; invalidShare: number } {
    const read = this.#tasks.slice(0, tasks)
    const samples = read.map(({ rewards, running }) => running.readTo(rewards, rounds))
    const seen = sumOf(read.map(({ running }) => running.seen))
    return { samples, invalidShare: (seen - sumOf(samples.map(({ n }) => n))) / seen }
  }
}
