import { randomUUID } from 'node:crypto'
import { type PoolOptions, type PoolRunnerInitializer, ThreadsPoolWorker } from 'vitest/node'
import type { Host } from './host.ts'
import { CHANNEL_VARIABLE, connect, type HostCalls, type WorkerCalls } from './protocol.ts'

/**
 * Each file gets a thread, in which Vitest does its filtering, retrying and reporting as for any test.
 * The trials themselves run in the main process, under one scheduler for all files.
 */
export function aecPool(host: Host): PoolRunnerInitializer {
  return { name: 'aec', createPoolWorker: (options) => new AecPoolWorker(options, host) }
}

class AecPoolWorker extends ThreadsPoolWorker {
  override readonly name = 'aec'
  readonly #disconnect: () => void

  constructor(options: PoolOptions, host: Host) {
    const channel = `aec-${randomUUID()}`
    super({ ...options, env: { ...options.env, [CHANNEL_VARIABLE]: channel } })
    const calls = host.session(options.method).callsFor((result) => link.remote.settle(result))
    const link = connect<WorkerCalls, HostCalls>(channel, calls)
    this.#disconnect = link.close
  }

  override async stop(): Promise<void> {
    this.#disconnect()
    await super.stop()
  }
}
