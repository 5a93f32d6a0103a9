import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller, Difference, StoredCall } from '../../contracts/replay.ts'
import { awakeNow } from '../../environments/clock/runner-time.ts'
import { firstDifference, nearest } from './difference.ts'
import type { Fingerprint } from './fingerprint.ts'
import { readRequests } from './stored-requests.ts'

/** At its recorded pace, a stream is sent in slices about this far apart. */
const SLICE_MS = 100
/** How much later than in the recording another child's call may come, on a slower machine. */
const PATIENCE_MS = 2000
/** Replies to calls that overlapped are kept as far apart as they were, up to this. A parent may take close ones together. */
const LONGEST_GAP_MS = 300

/** Hands out one tape's calls: each at most once, and equal ones in the order in which they began. */
export class Player {
  readonly #calls: StoredCall[]
  readonly #unclaimed: Set<StoredCall>
  readonly #unanswered: Set<StoredCall>
  readonly #byKey = new Map<string, StoredCall[]>()
  /** The part of each call's duration that no earlier call covers. Children wait for their replies side by side. */
  readonly #ownMs = new Map<StoredCall, number>()
  readonly #changes = new EventEmitter().setMaxListeners(0)

  /** The last reply that came at once, and when it did. */
  #last: { call: StoredCall; at: number } | null = null

  constructor(calls: StoredCall[]) {
    this.#calls = calls
    const inOrder = calls.toSorted((a, b) => a.number - b.number)
    this.#unclaimed = new Set(inOrder)
    this.#unanswered = new Set(inOrder.filter(({ reply }) => reply))
    let covered = 0
    for (const call of inOrder) {
      this.#byKey.set(call.key, [...(this.#byKey.get(call.key) ?? []), call])
      if (!call.reply) continue
      this.#ownMs.set(call, Math.max(0, endOf(call) - Math.max(covered, call.at)))
      covered = Math.max(covered, endOf(call))
    }
  }

  claim(key: string): StoredCall | null {
    const call = this.#byKey.get(key)?.shift()
    if (!call) return null
    this.#unclaimed.delete(call)
    this.#changes.emit('change')
    return call
  }

  /** Nothing more will be claimed, so no reply waits for another call. */
  stop(): void {
    this.#unanswered.clear()
    this.#changes.emit('change')
  }

  /** True if this caller has made every call that the tape has a reply to. */
  isSpent(caller: Caller): boolean {
    return ![...this.#unclaimed].some((call) => call.caller === caller && call.reply)
  }

  /**
   * For a reply that comes at once. It still waits for the calls and replies that came before it, so that children finish
   * in the recorded order. Gives the time that was saved, which is negative if it waited for longer than it once took.
   */
  async takeTurn(call: StoredCall): Promise<number> {
    const started = awakeNow()
    const awaited = (): StoredCall[] => {
      const earlier: StoredCall[] = []
      for (const other of this.#unanswered) {
        if (other.at >= endOf(call)) break
        if (endOf(other) < endOf(call) || this.#unclaimed.has(other)) earlier.push(other)
      }
      return earlier
    }
    const signal = awaited().length > 0 ? AbortSignal.timeout(call.ms + PATIENCE_MS) : null
    while (signal && !signal.aborted && awaited().length > 0)
      await once(this.#changes, 'change', { signal }).catch(() => {})
    // The agent may no longer make those calls, so no other reply waits for them.
    for (const other of awaited()) this.#unanswered.delete(other)
    if (this.#last && endOf(this.#last.call) > call.at) {
      const gapMs = Math.min(LONGEST_GAP_MS, endOf(call) - endOf(this.#last.call))
      await sleep(Math.max(0, this.#last.at + gapMs - awakeNow()))
    }
    this.#last = { call, at: awakeNow() }
    this.#unanswered.delete(call)
    this.#changes.emit('change')
    return (this.#ownMs.get(call) ?? 0) - (awakeNow() - started)
  }

  /** How a request that has no match differs from the call that was most likely meant. */
  compare(caller: Caller, { parts }: Fingerprint): { twin?: StoredCall; found: Omit<Difference, 'call'> } {
    const unknown = (where: string): Omit<Difference, 'call'> => ({ where, before: null, after: null })
    const candidates = [...this.#unclaimed].filter((call) => call.caller === caller)
    const whose = { agent: '', user: "the simulated user's ", judge: "a judge's " }[caller]
    if (candidates.length === 0) return { found: unknown(`${whose || 'a '}call that the baseline never made`) }
    const requests = readRequests(this.#calls)
    const olds = candidates.map(({ number }) => requests.get(number) ?? [])
    const fresh = parts.map(({ text }) => text)
    const index = nearest(olds, fresh)
    const [twin, old = []] = [candidates[index], olds[index]]
    if (old.length === 0) return { twin, found: unknown(`${whose || 'a '}request, of which only a hash is kept`) }
    const found = firstDifference(old, fresh)
    return { twin, found: caller === 'user' ? { ...found, where: `${found.where}, for the simulated user` } : found }
  }
}

/** A reply's bytes, spread over the time from its first to its last. It throws if the caller hangs up meanwhile. */
export async function* spread(events: string[], ms: number, hangUp: AbortSignal): AsyncGenerator<Buffer> {
  const slices = Math.max(1, Math.min(events.length, Math.ceil(ms / SLICE_MS)))
  const started = performance.now()
  for (let slice = 1; slice <= slices; slice++) {
    const wait = started + (ms * slice) / slices - performance.now()
    if (wait >= 1) await sleep(wait, undefined, { signal: hangUp })
    const [from, to] = [slice - 1, slice].map((place) => Math.ceil((events.length * place) / slices))
    yield Buffer.from(events.slice(from, to).join(''))
  }
}

export function endOf({ at, ms }: StoredCall): number {
  return at + ms
}
