import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Budget } from '../contracts/executor.ts'
import type { Trial } from '../contracts/plan.ts'
import { type Charge, type Charges, ledgerLine, readLedger, type Total } from '../evidence/ledger.ts'
import { LEDGER_FILE } from '../evidence/run-folder.ts'
import { armName } from '../evidence/trial-id.ts'

/** Less than any call costs, and more than sums in floating point are out by. */
const ROUNDING_USD = 1e-12

/** Whose spend a worker reports. */
export type Account = Required<Pick<Charge, 'suite' | 'arm' | 'lease'>>

/** What a run has spent. Each charge goes to disk at once, so that killed attempts count after a resume. */
export class Ledger {
  readonly charges: Charges
  readonly #file: string

  constructor(run: string) {
    this.#file = join(run, LEDGER_FILE)
    this.charges = readLedger(run)
  }

  get total(): number {
    return [...this.charges].reduce((sum, [key, { usd }]) => (key.includes('/') ? sum : sum + usd), 0)
  }

  /** `share` is the part of the suite's budget that this run may spend. */
  budgetOf({ suite: { name, config }, cell }: Trial, share: number): Budget {
    // Ten calls at 0.1 sum to just below 1.
    const most = (config.budget?.cost_usd ?? Infinity) * share * (1 - 1e-9)
    const left = (): number => most - (this.charges.get(name)?.usd ?? 0)
    const arm = armName({ agent: cell.agent.name, treatment: cell.treatment.name })
    return {
      get exhausted() {
        return left() <= 0
      },
      get left() {
        return left()
      },
      spend: (cost, onEvaluation) => this.#charge({ suite: name, cost, arm, onEvaluation }),
    }
  }

  /** A worker reports all that it has spent under a lease, so a report may come twice, or late. True if it was news. */
  chargeUpTo({ suite, arm, lease }: Account, total: Total): boolean {
    const charged = this.charges.ofLease(lease)
    const onEvaluation = total.evaluation_usd - charged.evaluation_usd
    const dues = [
      { cost: total.usd - charged.usd - onEvaluation, onEvaluation: false },
      { cost: onEvaluation, onEvaluation: true },
    ].filter(({ cost }) => cost > ROUNDING_USD)
    for (const due of dues) this.#charge({ suite, arm, lease, ...due })
    return dues.length > 0
  }

  #charge(charge: Charge): void {
    this.charges.add(charge)
    try {
      appendFileSync(this.#file, ledgerLine(charge))
    } catch {
      // A full disk fails the trial's own writes too, and that stops the run.
    }
  }
}
