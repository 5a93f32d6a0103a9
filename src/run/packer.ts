import type { TrialRecord } from '../contracts/record.ts'
import { offThread } from '../files/off-thread.ts'

const GATHER_MS = 50
const MAX_WAITING = 256

const writer = offThread<typeof import('../report/write-packs.ts')>('report/write-packs.ts')

/** Has another thread write the page's pack of each finished trial. Quick trials go together, which spares the messages. */
export class Packer {
  #waiting: [run: string, record: TrialRecord][] = []
  #writing: Promise<void> = Promise.resolve()
  #timer: NodeJS.Timeout | undefined

  /** Waits only if that thread has fallen behind. */
  async add(run: string, record: TrialRecord): Promise<void> {
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS)
    if (this.#waiting.push([run, record]) >= MAX_WAITING) await this.flush()
  }

  /** The page can do without a pack, so one that cannot be written costs no result. */
  flush(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#writing = this.#writing
      .then(() => (this.#waiting.length > 0 ? writer.writePacks(this.#waiting.splice(0)) : undefined))
      .catch(() => {})
    return this.#writing
  }
}
