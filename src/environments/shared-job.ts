interface Started<Value> {
  value: Promise<Value>
  isSettled: boolean
  waiters: number
  stop: AbortController
}

/** Work that many trials wait for. It is done once, and its outcome is remembered, a failure too. */
export class SharedJob<Value> {
  #started: Started<Value> | null = null

  /** `signal` ends this caller's wait with its reason. The work is stopped, and forgotten, when nobody waits for it. */
  async result(work: (signal: AbortSignal) => Promise<Value>, signal: AbortSignal): Promise<Value> {
    signal.throwIfAborted()
    this.#started ??= start(work)
    const started = this.#started
    if (started.isSettled) return started.value
    started.waiters++
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        reject(signal.reason)
        if (--started.waiters > 0 || started.isSettled) return
        this.#started = null
        started.stop.abort()
      }
      signal.addEventListener('abort', leave, { once: true })
      started.value.then(resolve, reject).finally(() => signal.removeEventListener('abort', leave))
    })
  }
}

function start<Value>(work: (signal: AbortSignal) => Promise<Value>): Started<Value> {
  const stop = new AbortController()
  const value = work(stop.signal).finally(() => {
    started.isSettled = true
  })
  const started: Started<Value> = { value, isSettled: false, waiters: 0, stop }
  return started
}
