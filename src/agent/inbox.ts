import { EventEmitter, once } from 'node:events'

export interface Message {
  /** Null for a person. */
  from: string | null
  kind: 'message' | 'result' | 'failure'
  text: string
}

/** A session's queue of what it has not yet read. */
export class Inbox {
  #queue: Message[] = []
  readonly #arrivals = new EventEmitter().setMaxListeners(0)

  get size(): number {
    return this.#queue.length
  }

  put(message: Message): void {
    this.#queue.push(message)
    this.#arrivals.emit('message')
  }

  /** Removes and gives the messages that fit. */
  take(fits: (message: Message) => boolean = () => true, most = Infinity): Message[] {
    const taken = new Set(this.#queue.filter(fits).slice(0, most))
    this.#queue = this.#queue.filter((message) => !taken.has(message))
    return [...taken]
  }

  /** Waits for the next arrival. False if the time runs out first. */
  async arrival(signal: AbortSignal, seconds?: number): Promise<boolean> {
    signal.throwIfAborted()
    const stop = new AbortController()
    const abort = (): void => stop.abort()
    const timer = seconds === undefined ? undefined : setTimeout(abort, seconds * 1000)
    signal.addEventListener('abort', abort)
    const arrived = await once(this.#arrivals, 'message', stop).catch(() => null)
    clearTimeout(timer)
    signal.removeEventListener('abort', abort)
    signal.throwIfAborted()
    return arrived !== null
  }
}
