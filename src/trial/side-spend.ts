import type { Link } from '../contracts/executor.ts'
import type { Usage } from '../contracts/record.ts'
import { addSpend } from '../evidence/spend.ts'
import { TrialMeter } from './meter.ts'

/** What an attempt spends on judges and on a simulated user. No limit of the agent's holds it, but the budget does. */
export class SideSpend {
  readonly link: Link
  #meter: TrialMeter | undefined
  #others: Usage | undefined

  /** `earlier` is what the attempt that did the work has spent. */
  constructor(link: Link, earlier?: Usage) {
    this.link = link
    this.#others = earlier
  }

  get meter(): TrialMeter {
    const { signal, budget } = this.link
    this.#meter ??= new TrialMeter(
      {},
      {
        signal,
        budget: {
          get exhausted() {
            return budget.exhausted
          },
          spend: (cost) => budget.spend(cost, true),
        },
      },
    )
    return this.#meter
  }

  /** Undefined if there was no such call. */
  get usage(): Usage | undefined {
    const own = this.#meter?.usage
    return sum(this.#others, own?.source ? own : undefined)
  }

  /** Takes on what a control has spent, so that every call is in some record. */
  add(usage: Usage | undefined): void {
    this.#others = sum(this.#others, usage)
  }

  close(): void {
    this.#meter?.close()
  }
}

function sum(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  return a && b ? { ...a, ...addSpend(a, b), complete: a.complete && b.complete } : (a ?? b)
}
