import type { Socket } from 'node:net'

const BUSY_OR_BROKEN = /^HTTP\/1\.[01] (408|429|5\d\d)/

/** Finds the first host that fails a box's connection. */
export class OutageWatch {
  first: string | null = null
  /** The connections that have had no reply yet. `before` is what had been written to set each one up. */
  readonly #silent = new Map<Socket, { address: string; before: number }>()

  failed(address: string, { code, message }: NodeJS.ErrnoException): void {
    this.first ??= `${address} failed with ${code ?? message}`
  }

  /** For a connection that is being set up. */
  expect(upstream: Socket, address: string): void {
    this.#silent.set(upstream, { address, before: -1 })
    upstream.on('error', (error) => this.failed(address, error)).on('close', () => this.#noteSilence(upstream))
  }

  /** For one that is open, and on which the box has not yet spoken. */
  follow(upstream: Socket, address: string): void {
    this.#silent.set(upstream, { address, before: upstream.bytesWritten })
    // Listening for data starts the flow, so this waits until something else reads it.
    upstream.once('resume', () =>
      upstream.on('data', (chunk: Buffer) => {
        this.#silent.delete(upstream)
        const status = BUSY_OR_BROKEN.exec(chunk.toString('latin1', 0, 12))?.[1]
        if (status) this.first ??= `${address} answered ${status}`
      }),
    )
  }

  close(): void {
    for (const upstream of this.#silent.keys()) this.#noteSilence(upstream)
  }

  #noteSilence(upstream: Socket): void {
    const waiting = this.#silent.get(upstream)
    if (waiting && upstream.bytesWritten > waiting.before) this.first ??= `${waiting.address} gave no reply`
    this.#silent.delete(upstream)
  }
}
