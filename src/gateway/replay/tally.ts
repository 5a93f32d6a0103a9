import type { Budget } from '../../contracts/executor.ts'
import type { Replay, Usage } from '../../contracts/record.ts'
import type { Caller } from '../../contracts/replay.ts'

/** Less than any call costs, and more than sums in floating point are out by. */
const ROUNDING_USD = 1e-12

/** What an attempt's replayed calls would have cost. */
export class ReplayTally {
  readonly facts: Omit<Replay, 'pass' | 'difference' | 'baseline_reward'> = {
    baseline_calls: 0,
    saved_usd: 0,
    resumed_calls: 0,
    resumed_usd: 0,
    cold_cache_usd: 0,
  }
  readonly #agents = { calls: 0, usd: 0 }
  readonly #others = { calls: 0, usd: 0 }
  #uncharged = 0

  get calls(): number {
    return this.#agents.calls + this.#others.calls
  }

  add(from: 'baseline' | 'attempt', caller: Caller, usd: number): void {
    this.facts[from === 'baseline' ? 'baseline_calls' : 'resumed_calls']++
    this.facts[from === 'baseline' ? 'saved_usd' : 'resumed_usd'] += usd
    const own = caller === 'agent' ? this.#agents : this.#others
    own.calls++
    own.usd += usd
    this.waive(usd)
  }

  /** The budget is spared this much of the charges to come. */
  waive(usd: number): void {
    this.#uncharged += usd
  }

  noteColdCache(usd: number): void {
    this.facts.cold_cache_usd += usd
  }

  /** The fields of a usage that tell replayed calls from paid ones: the agent's, or the judges' and the simulated user's. */
  split(
    whose: 'agent' | 'others',
    costUsd: number | null,
    earlier?: Usage,
  ): Pick<Usage, 'replayed_calls' | 'paid_usd'> {
    const { calls, usd } = whose === 'agent' ? this.#agents : this.#others
    const replayed_calls = calls + (earlier?.replayed_calls ?? 0)
    if (costUsd === null) return { replayed_calls, paid_usd: null }
    const paid = costUsd - usd - (earlier?.cost_usd ?? 0) + (earlier?.paid_usd ?? earlier?.cost_usd ?? 0)
    return { replayed_calls, paid_usd: paid < ROUNDING_USD ? 0 : paid }
  }

  /** A budget that is charged only for what is paid. Limits see the price of every call. */
  sparing(budget: Budget): Budget {
    return {
      get exhausted() {
        return budget.exhausted
      },
      grant: budget.grant,
      spend: (usd, onEvaluation) => {
        const waived = Math.min(usd, this.#uncharged)
        this.#uncharged -= waived
        if (usd - waived > ROUNDING_USD) budget.spend(usd - waived, onEvaluation)
      },
    }
  }
}
