import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Budget } from '../contracts/executor.ts'
import type { Suite } from '../contracts/plan.ts'
import { LEDGER_FILE } from '../evidence/run-folder.ts'
import { takeOverMailboxes } from './queue/mailbox.ts'

/** What a run has spent, by suite. Each charge goes to disk at once, so that killed attempts count after a resume. */
export class Ledger {
  readonly #file: string
  readonly #spent = new Map<string, number>()

  constructor(run: string) {
    this.#file = join(run, LEDGER_FILE)
    const lines = existsSync(this.#file) ? readFileSync(this.#file, 'utf8').split('\n') : []
    for (const [suite = '', cost] of lines.map((line) => line.split('\t'))) this.#add(suite, Number(cost) || 0)
    for (const { suite, cost } of takeOverMailboxes(run)) this.#charge(suite, cost)
  }

  get total(): number {
    return [...this.#spent.values()].reduce((sum, cost) => sum + cost, 0)
  }

  /** `share` is the part of the suite's budget that this run may spend. */
  budgetOf({ name, config }: Suite, share: number): Budget {
    // Ten calls at 0.1 sum to just below 1.
    const most = (config.budget?.cost_usd ?? Infinity) * share * (1 - 1e-9)
    const left = (): number => most - (this.#spent.get(name) ?? 0)
    return {
      get exhausted() {
        return left() <= 0
      },
      get left() {
        return left()
      },
      spend: (cost) => this.#charge(name, cost),
    }
  }

  #charge(suite: string, cost: number): void {
    this.#add(suite, cost)
    try {
      // The line break comes first, so that a torn line spoils no other.
      appendFileSync(this.#file, `\n${suite}\t${cost}`)
    } catch {
      // A full disk fails the trial's own writes too, and that stops the run.
    }
  }

  #add(suite: string, cost: number): void {
    this.#spent.set(suite, (this.#spent.get(suite) ?? 0) + cost)
  }
}
