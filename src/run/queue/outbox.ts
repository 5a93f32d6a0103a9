import { statSync } from 'node:fs'
import { join } from 'node:path'
import pLimit from 'p-limit'
import type { TrialRecord } from '../../contracts/record.ts'
import { LIVE_FILES } from '../../evidence/trial-evidence.ts'
import { list } from '../../files/paths.ts'
import { TAPES } from '../../gateway/replay/tape-files.ts'
import type { Sizes } from './parcel-file.ts'
import { sendParcel } from './parcels.ts'
import type { Store } from './store.ts'
import { NAMES, type News } from './ticket.ts'

/** What a parcel of news may hold. Each of these files only grows. */
const SCOPES = {
  calls: new RegExp(`^${TAPES}(/|$)`),
  live: new RegExp(`^(logs|${LIVE_FILES.join('|')})$`),
  /** All but the logs of scorers, which may have begun. */
  work: /^(?!logs\/verifier(-\d+)?$|attempts$)/,
}

/** What a worker sends of one attempt: news while it runs, in case the worker is lost or a person watches, and then all. */
export class Outbox {
  /** How many parcels of news have been sent. */
  count = 0
  readonly #store: Store
  readonly #folder: string
  readonly #head: () => News
  readonly #given: Sizes
  readonly #sent: Sizes
  readonly #inTurn = pLimit(1)
  #sentCost = 0
  #isClosed = false

  /** `given` is what the job came with. */
  constructor(store: Store, folder: string, given: Sizes, head: () => News) {
    this.#store = store
    this.#folder = folder
    this.#head = head
    this.#given = given
    this.#sent = new Map(given)
  }

  /** What cannot be sent now goes with the next news of its kind. */
  async sendNews(scope: keyof typeof SCOPES): Promise<void> {
    await this.#inTurn(async () => {
      if (this.#isClosed || !this.#hasNews(scope)) return
      const head = this.#head()
      const contents = { folder: this.#folder, only: SCOPES[scope], known: this.#sent }
      const sizes = await sendParcel(this.#store, NAMES.news(head.lease, this.count + 1), head, contents)
      for (const [path, size] of sizes) this.#sent.set(path, size)
      this.count++
      this.#sentCost = head.total.usd
    }).catch(() => {})
  }

  /** It does not build on the news, which a store may have lost. */
  async sendResult(record: TrialRecord | null): Promise<void> {
    this.close()
    const head = { ...this.#head(), record }
    await sendParcel(this.#store, NAMES.result(head.lease), head, { folder: this.#folder, known: this.#given })
  }

  /** Says only what was spent. */
  async sendBill(): Promise<void> {
    const head = this.#head()
    await sendParcel(this.#store, NAMES.bill(head.lease), head)
  }

  close(): void {
    this.#isClosed = true
  }

  /** For when the result has been sent. */
  async removeNews(): Promise<void> {
    const { lease } = this.#head()
    await this.#inTurn(async () => {
      for (let number = this.count; number > 0; number--) await this.#store.remove(NAMES.news(lease, number))
    })
  }

  #hasNews(scope: keyof typeof SCOPES): boolean {
    if (scope === 'work' || this.#head().total.usd > this.#sentCost) return true
    const paths = scope === 'live' ? LIVE_FILES : list(join(this.#folder, TAPES)).map(({ name }) => `${TAPES}/${name}`)
    const sizeOf = (path: string): number => statSync(join(this.#folder, path), { throwIfNoEntry: false })?.size ?? 0
    return paths.some((path) => sizeOf(path) > (this.#sent.get(path) ?? 0))
  }
}
