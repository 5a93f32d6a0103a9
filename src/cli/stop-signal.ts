import { constants } from 'node:os'

/** Aborts on the first Ctrl-C or SIGTERM, so that work can stop in order. The second exits at once. */
export function stopSignal(): AbortSignal {
  const stopper = new AbortController()
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal]
      if (stopper.signal.aborted) process.exit()
      stopper.abort()
    })
  }
  return stopper.signal
}
