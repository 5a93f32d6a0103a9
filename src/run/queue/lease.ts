import { NOTHING_SPENT, plus, type Total } from '../../evidence/ledger.ts'
import type { Account } from '../budget.ts'
import type { Books } from './books.ts'
import { ANSWER_MS, pause } from './connection.ts'
import type { NoticeReader } from './notices.ts'
import { BEAT_MS, LEASE_MS } from './ticket.ts'

const RETRY_MS = 250
/** For how many beats a last report waits for a Redis that knows nothing of the run. */
const LAST_TRIES = 10

export interface LeaseTerms {
  account: Account
  jobId: string
  token: string
  budgetUsd: number | null
  books: Books
  notices: NoticeReader
  onCancel(): void
}

/**
 * A worker's right to run one job and to spend on it. Redis confirms it, or the scheduler's notice does while Redis is
 * down. With no word from either, nothing is granted, and soon the lease is lost.
 */
export class Lease {
  /** All that has been spent under it. */
  total: Total = NOTHING_SPENT
  /** Why it was lost. `taken` means that the scheduler has given up on this worker. */
  loss: 'taken' | 'silence' | null = null
  readonly #terms: LeaseTerms
  #confirmedAt = performance.now()
  /** The most that its total may come to, as last heard. */
  #most = Infinity
  #reported = 0
  /** When a notice last stood in for Redis. */
  #noticeAt = -Infinity

  constructor(terms: LeaseTerms) {
    this.#terms = terms
  }

  get isBudgetSpent(): boolean {
    return this.total.usd >= this.#most
  }

  spend(costUsd: number, onEvaluation?: boolean): void {
    this.total = plus(this.total, costUsd, onEvaluation)
    void this.confirm()
  }

  /** Waits until a paid call may be made, or is sure to be refused by the budget. False if the signal aborts first. */
  async grant(signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      if (await this.confirm()) return true
      await pause(RETRY_MS, signal)
    }
    return false
  }

  /** Confirms it on each beat. Resolves when it is lost, or when the signal aborts. */
  async keep(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.confirm()
      if (signal.aborted) return
      if (performance.now() - this.#confirmedAt > LEASE_MS) this.loss ??= 'silence'
      if (this.loss) return
      await pause(BEAT_MS, signal)
    }
  }

  /** Reports the spend. True if the lease holds now, and `isBudgetSpent` can be trusted. */
  async confirm(): Promise<boolean> {
    const { account, budgetUsd, notices, onCancel } = this.#terms
    const [asked, cost] = [performance.now(), this.total.usd]
    const standing = await this.#report()
    if (standing?.state === 'lost') this.loss = 'taken'
    if (this.loss) return false
    if (standing && standing.state !== 'unknown') this.#most = cost + (budgetUsd ?? Infinity) - standing.spent
    if (standing?.state === 'held') {
      this.#confirmedAt = Math.max(this.#confirmedAt, asked - standing.silentMs)
      // Others may have spent their shares during an outage. The scheduler needs a moment to have Redis wait for them.
      const isSumKnown = standing.isComplete && asked - this.#noticeAt > BEAT_MS
      if (budgetUsd !== null && !isSumKnown && !this.isBudgetSpent) return false
      // This process may have been paused since it asked.
      return performance.now() - asked < ANSWER_MS
    }
    const notice = await notices.read()
    const terms = notice?.leases[account.lease]
    if (!terms || this.loss) return false
    this.#confirmedAt = Math.max(this.#confirmedAt, notice.heardAt)
    this.#noticeAt = asked
    if (terms.isCancelled) onCancel()
    // A share that is used up says nothing of the whole budget, so the call waits for Redis.
    return this.total.usd < (terms.most ?? Infinity) && performance.now() - notice.heardAt < 2 * ANSWER_MS
  }

  /** True if Redis has all the spend. */
  async settle(): Promise<boolean> {
    if (this.#reported < this.total.usd) await this.#report()
    return this.#reported >= this.total.usd
  }

  /** What was spent is owed even if the lease is lost, so this waits out an outage. */
  async settleLater(signal: AbortSignal): Promise<void> {
    for (let tries = 0; tries < LAST_TRIES && this.#reported < this.total.usd && !signal.aborted; ) {
      await pause(BEAT_MS, signal)
      if (await this.#report()) tries++
    }
  }

  async #report(): ReturnType<Books['report']> {
    const { books, account, jobId, token } = this.#terms
    const { total } = this
    const standing = await books.report(account, total, jobId, token)
    if (standing && standing.state !== 'unknown') this.#reported = Math.max(this.#reported, total.usd)
    return standing
  }
}
