import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Caller, Difference, StoredCall } from '../../contracts/replay.ts'
import { firstDifference, nearest } from './difference.ts'
import type { Fingerprint } from './fingerprint.ts'
import { readRequests } from './stored-requests.ts'

/** At its recorded pace, a stream is sent in slices about this far apart. */
const SLICE_MS = 100

/** Hands out one tape's calls: each at most once, and equal ones in the order in which they began. */
export class Player {
  readonly #calls: StoredCall[]
  readonly #unclaimed: Set<StoredCall>
  readonly #unanswered: Set<StoredCall>
  readonly #byKey = new Map<string, StoredCall[]>()
  /** The part of each call's duration that no earlier call covers. Children wait for their replies side by side. */
  readonly #ownMs = new Map<StoredCall, number>()
  readonly #changes = new EventEmitter().setMaxListeners(0)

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

  /**
   * For a reply that comes at once. It still waits for the replies that came before it, so that children finish in the
   * recorded order, but never for longer than it took. Gives the time that was saved.
   */
  async takeTurn(call: StoredCall): Promise<number> {
    const started = performance.now()
    const isEarly = (): boolean => {
      for (const other of this.#unanswered) {
        if (other.at >= endOf(call)) return false
        if (endOf(other) < endOf(call) || (other !== call && this.#unclaimed.has(other))) return true
      }
      return false
    }
    const signal = isEarly() ? AbortSignal.timeout(call.ms) : null
    while (signal && !signal.aborted && isEarly()) await once(this.#changes, 'change', { signal }).catch(() => {})
    this.#unanswered.delete(call)
    this.#changes.emit('change')
    return Math.max(0, (this.#ownMs.get(call) ?? 0) - (performance.now() - started))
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
