import { constants } from 'node:os'
import type { Vitest } from 'vitest/node'
import type { Host } from './host.ts'
import { removeSignalExit } from './internals.ts'

/** Vitest exits a millisecond after a signal. This ends the trials and writes the run first; a second signal exits at once. */
export function stopInOrder(vitest: Vitest, host: Host): void {
  let stopping = false
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const code = 128 + constants.signals[signal]
    const stop = async (): Promise<void> => {
      if (stopping) process.exit(code)
      stopping = true
      // Vitest may end the process first, with a code of its own.
      process.on('exit', () => {
        process.exitCode = code
      })
      host.cancel()
      try {
        await vitest.cancelCurrentRun('keyboard-input')
        await host.finish()
      } finally {
        process.exit(code)
      }
    }
    removeSignalExit(vitest, signal)
    process.on(signal, stop)
    vitest.onClose(() => {
      if (!stopping) process.off(signal, stop)
    })
  }
}
