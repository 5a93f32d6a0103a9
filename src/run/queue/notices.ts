import { ANSWER_MS, within } from './connection.ts'
import { receiveParcel } from './parcels.ts'
import type { Store } from './store.ts'
import { NAMES, type Notice } from './ticket.ts'

const READ_EVERY_MS = 250

type Heard = Notice & { /** When it was first read. */ heardAt: number }

/** Reads one scheduler's notice for all of its trials on this worker. */
export class NoticeReader {
  readonly store: Store
  readonly #scheduler: string
  #last: Heard | null = null
  #reading: Promise<void> | null = null
  #readAt = -Infinity

  constructor(store: Store, scheduler: string) {
    this.store = store
    this.#scheduler = scheduler
  }

  /** False if this is not the scheduler's store. Throws if the store is down. */
  async isShared(): Promise<boolean> {
    if (!this.#last) await this.#fetch()
    return this.#last !== null
  }

  /** The newest that has been heard. */
  async read(): Promise<Heard | null> {
    if (!this.#reading && performance.now() - this.#readAt > READ_EVERY_MS)
      this.#reading = this.#fetch()
        .catch(() => {})
        .then(() => {
          this.#reading = null
          this.#readAt = performance.now()
        })
    if (this.#reading) await within(ANSWER_MS, this.#reading)
    return this.#last
  }

  async #fetch(): Promise<void> {
    const heardAt = performance.now()
    const notice = (await receiveParcel<Notice>(this.store, NAMES.notice))?.head
    if (notice?.scheduler === this.#scheduler && notice.serial > (this.#last?.serial ?? -1))
      this.#last = { ...notice, heardAt }
  }
}
