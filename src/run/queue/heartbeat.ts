import type { Accounts } from './accounts.ts'
import type { Books } from './books.ts'
import { type Connection, pause } from './connection.ts'
import type { Dispatcher } from './dispatcher.ts'
import { sendParcel } from './parcels.ts'
import { Roster } from './roster.ts'
import type { Store } from './store.ts'
import { BEAT_MS, LEASE_MS, NAMES, type Notice } from './ticket.ts'

/** After an outage, workers need a few beats to be heard from again. */
const SETTLING_MS = 3 * BEAT_MS

interface Parts {
  scheduler: string
  connection: Connection
  books: Books
  accounts: Accounts
  dispatcher: Dispatcher
  store: Store
  onCapacity(slots: number): void
}

/**
 * A scheduler's steady work. It shows that it is alive, counts the workers' slots and has stalled jobs found. While
 * Redis is down it keeps running trials going through the store, and afterwards it puts back what Redis has lost.
 */
export class Heartbeat {
  readonly #parts: Parts
  readonly #roster: Roster
  readonly #stopper = new AbortController()
  readonly #running: Promise<unknown>
  #needsRestore = true
  #isDown = false
  #downAt = -Infinity
  /** True while the store may hold a result of which Redis will never tell. */
  #mayMissResults = false

  constructor(parts: Parts) {
    this.#parts = parts
    this.#roster = new Roster(parts.connection)
    const { patient, redis } = parts.connection
    for (const client of [patient, redis])
      client.on('close', () => {
        this.#needsRestore = true
      })
    // Apart, so that neither waits for the other's server.
    this.#running = Promise.all([this.#tendRedis(), this.#tendStore()])
  }

  async stop(): Promise<void> {
    this.#stopper.abort()
    await this.#running
  }

  async #tendRedis(): Promise<void> {
    const { signal } = this.#stopper
    while (!signal.aborted) {
      try {
        await this.#beat()
      } catch {
        this.#needsRestore = this.#isDown = true
        this.#downAt = performance.now()
        this.#parts.onCapacity(0)
      }
      this.#parts.dispatcher.repeatCancels()
      await pause(this.#isDown ? BEAT_MS / 4 : BEAT_MS / 2, signal)
    }
  }

  async #beat(): Promise<void> {
    const { connection, books, dispatcher, onCapacity } = this.#parts
    if (connection.patient.status !== 'ready') throw new Error('Redis is down')
    if (this.#needsRestore || !(await books.beat())) await this.#restore()
    const workers = await this.#roster.members()
    onCapacity(workers.reduce((sum, { slots }) => sum + slots, 0))
    if (performance.now() - this.#downAt > SETTLING_MS) dispatcher.failRefused(workers)
    if (!this.#needsRestore) await dispatcher.checkStalled()
  }

  async #restore(): Promise<void> {
    const { books, accounts, dispatcher } = this.#parts
    this.#needsRestore = false
    const running = dispatcher.deliveries.flatMap(({ id, holder }) => (holder ? [[id, holder] as const] : []))
    await books.restore({ ...accounts.known, running })
    dispatcher.offerAgain()
    for (const [account, total] of await books.accounts()) accounts.chargeFromBooks(account, total)
    accounts.endOutage()
    this.#isDown = false
    this.#mayMissResults = running.length > 0
  }

  async #tendStore(): Promise<void> {
    const { signal } = this.#stopper
    const { scheduler, store, accounts, dispatcher } = this.#parts
    let [serial, postedAt, wasDown] = [1, performance.now(), false]
    while (!signal.aborted) {
      await pause(BEAT_MS / 2, signal)
      const isDown = this.#isDown
      try {
        // It is also how a worker knows that it has the right store, which may have been emptied.
        if (isDown || wasDown || performance.now() - postedAt > LEASE_MS) {
          const leases = isDown ? accounts.termsDuringOutage(dispatcher.deliveries) : {}
          await sendParcel(store, NAMES.notice, { scheduler, serial: serial++, leases } satisfies Notice)
          ;[postedAt, wasDown] = [performance.now(), isDown]
        }
        if (isDown || this.#mayMissResults) await this.#findResults()
      } catch {
        // The next round tries again.
        this.#mayMissResults = true
      }
    }
  }

  async #findResults(): Promise<void> {
    const { store, dispatcher } = this.#parts
    this.#mayMissResults = false
    const names = new Set(await store.list())
    for (const { id, holder } of dispatcher.deliveries)
      if (holder && names.has(NAMES.result(holder.lease))) dispatcher.withdraw(id)
  }
}
