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
}

export interface Finding {
  verdict: GateVerdict
  reason: 'noise' | 'missing-data' | 'zero-baseline' | null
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
        if (this.findings[index]?.verdict !== 'pass') this.findings[index] = this.#judge(comparison, look)
      }
      this.taken++
    }
    return this
  }

  #judge(arms: ArmReaders, { tasks, rounds, alpha }: Look): Finding {
    const { margin, maxInvalid, storedBaseline, passesAgainstZero } = this.#design
    const baseline = arms.baseline.readTo(tasks, storedBaseline ? Infinity : rounds)
    const candidate = arms.candidate.readTo(tasks, rounds)
    const invalid = { baseline: baseline.invalidShare, candidate: candidate.invalidShare }
    const pairing = pairSamples(baseline.samples, candidate.samples)
    if (!pairing) return { verdict: 'inconclusive', reason: 'missing-data', pairing, se: null, bounds: null, invalid }

    const se = rerunError(pairing)
    // The missing trials may be the ones that would have gone against the verdict.
    const excess = invalid.candidate - invalid.baseline
    const lower = pairing.effect + normalQuantile(alpha) * se - Math.max(0, excess)
    const upper = pairing.effect - normalQuantile(alpha / this.#comparisons.length) * se + Math.max(0, -excess)
    const facts = { pairing, se, bounds: clip([lower, upper], -1), invalid }
    const undecided = (reason: Finding['reason']): Finding => ({ verdict: 'inconclusive', reason, ...facts })
    if (Math.max(invalid.baseline, invalid.candidate) > maxInvalid) return undecided('missing-data')
    if (!passesAgainstZero && !baseline.samples.some(({ mean }) => mean > 0)) return undecided('zero-baseline')
    if (lower > -margin && tasks === arms.candidate.tasks) return { verdict: 'pass', reason: null, ...facts }
    return upper < 0 ? { verdict: 'regression', reason: null, ...facts } : undecided('noise')
  }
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
