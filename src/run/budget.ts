import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Budget } from '../contracts/executor.ts'
import type { Trial } from '../contracts/plan.ts'
import { type Charges, ledgerLine, readLedger } from '../evidence/ledger.ts'
import { LEDGER_FILE } from '../evidence/run-folder.ts'
import { armName } from '../evidence/trial-id.ts'
import { takeOverMailboxes } from './queue/mailbox.ts'

/** What a run has spent. Each charge goes to disk at once, so that killed attempts count after a resume. */
export class Ledger {
  readonly charges: Charges
  readonly #file: string

  constructor(run: string) {
    this.#file = join(run, LEDGER_FILE)
    this.charges = readLedger(run)
    for (const { suite, cost, arm } of takeOverMailboxes(run)) this.#charge(suite, cost, arm)
  }

  get total(): number {
    return [...this.charges].reduce((sum, [key, cost]) => (key.includes('/') ? sum : sum + cost), 0)
  }

  /** `share` is the part of the suite's budget that this run may spend. */
  budgetOf({ suite: { name, config }, cell }: Trial, share: number): Budget {
    // Ten calls at 0.1 sum to just below 1.
    const most = (config.budget?.cost_usd ?? Infinity) * share * (1 - 1e-9)
    const left = (): number => most - (this.charges.get(name) ?? 0)
    return {
      get exhausted() {
        return left() <= 0
      },
      get left() {
        return left()
      },
      spend: (cost) => this.#charge(name, cost, armName({ agent: cell.agent.name, treatment: cell.treatment.name })),
    }
  }

  #charge(suite: string, cost: number, arm?: string): void {
    this.charges.add(suite, cost, arm)
    try {
      appendFileSync(this.#file, ledgerLine(suite, cost, arm))
    } catch {
      // A full disk fails the trial's own writes too, and that stops the run.
    }
  }
}
