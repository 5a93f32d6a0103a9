import type { Total } from '../../evidence/ledger.ts'
import type { Account, Ledger } from '../budget.ts'
import type { Books, KnownState } from './books.ts'
import type { Delivery } from './delivery.ts'
import type { Notice } from './ticket.ts'

/** Keeps the run's ledger and its books in Redis in step. The ledger is the one that lasts. */
export class Accounts {
  readonly ledger: Ledger
  readonly #books: Books
  /** Those that have spent, and may report again. By lease. */
  readonly #open = new Map<string, Account>()
  /** What each lease may spend in all during the present outage. */
  readonly #shares = new Map<string, number>()

  constructor(ledger: Ledger, books: Books) {
    this.ledger = ledger
    this.#books = books
  }

  get known(): Omit<KnownState, 'running'> {
    const { charges } = this.ledger
    return {
      accounts: [...this.#open.values()].map((account) => [account, charges.ofLease(account.lease)]),
      suites: [...charges].filter(([key]) => !key.includes('/')).map(([suite, { usd }]) => [suite, usd]),
    }
  }

  chargeFromBooks(account: Account, total: Total): void {
    this.#open.set(account.lease, account)
    this.ledger.chargeUpTo(account, total)
  }

  /** A worker that cannot reach Redis still says in its parcels what it has spent. */
  chargeFromStore({ suite, arm, lease }: Account, total: Total): void {
    const account = { suite, arm, lease }
    if (!this.ledger.chargeUpTo(account, total)) return
    this.#open.set(lease, account)
    void this.#books.report(account, total)
  }

  /** For a lease whose worker has made its last report. */
  close(lease: string): void {
    const account = this.#open.get(lease)
    if (account) this.#books.forget(account)
    this.#open.delete(lease)
  }

  /** When an outage begins, what is left of each budget is split evenly among its running trials. */
  termsDuringOutage(deliveries: Delivery[]): Notice['leases'] {
    const held = deliveries.flatMap(({ holder, ticket, link }) => (holder ? { ...holder, ...ticket, link } : []))
    if (this.#shares.size === 0) {
      const counts = new Map<string, number>()
      for (const { suite } of held) counts.set(suite, (counts.get(suite) ?? 0) + 1)
      for (const { lease, suite, link } of held)
        this.#shares.set(
          lease,
          this.ledger.charges.ofLease(lease).usd + (link.budget.left ?? Infinity) / (counts.get(suite) ?? 1),
        )
    }
    return Object.fromEntries(
      held.map(({ lease, budgetUsd, link }) => [
        lease,
        { most: budgetUsd === null ? null : (this.#shares.get(lease) ?? 0), isCancelled: link.signal.aborted },
      ]),
    )
  }

  endOutage(): void {
    this.#shares.clear()
  }
}
