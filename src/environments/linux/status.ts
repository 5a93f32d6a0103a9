import { closeSync, readSync } from 'node:fs'
import { type Fifo, openFifo } from '../launcher/fifo.ts'

/** How far a sandbox has come. Bubblewrap and then its process 1 each write a few bytes, which are read only when asked for. */
export class SandboxStatus {
  readonly #fifo: Fifo
  #text = ''

  constructor(spool: string) {
    this.#fifo = openFifo(spool)
  }

  get descriptor(): number {
    return this.#fifo.writer
  }

  /** The host's id of the sandbox's process 1, once there is one. */
  get init(): number | undefined {
    return Number(/"child-pid": *(\d+)\D/.exec(this.#read())?.[1]) || undefined
  }

  /** True once the sandbox stands and has found its program. */
  get started(): boolean {
    return this.#read().includes('started')
  }

  /** The text of the sandbox's `/proc/net/snmp` as its program ended, if that was asked for. */
  get counters(): string {
    return this.#read().split('started\n')[1] ?? ''
  }

  close(): void {
    closeSync(this.#fifo.reader)
    closeSync(this.#fifo.writer)
  }

  #read(): string {
    const bytes = Buffer.allocUnsafe(8192)
    try {
      this.#text += bytes.toString('latin1', 0, readSync(this.#fifo.reader, bytes))
    } catch {
      // Nothing new has been written.
    }
    return this.#text
  }
}
