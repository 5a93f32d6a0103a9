import { setTimeout as sleep } from 'node:timers/promises'
import type { HealthCheck } from '../contracts/image.ts'
import { FairClock } from './clock/fair-clock.ts'
import type { LoadReader } from './clock/load.ts'
import type { ProgramEnd } from './run-program.ts'

const FIRST_PAUSE_MS = 20

/**
 * Null once the check has passed, or else how it last ended. It gets the time and the tries that Docker would give it,
 * but is asked more often at first, so that a server that is soon up costs no whole interval. `load` is the server's.
 */
export async function awaitHealth(
  { interval, timeout, startPeriod, retries }: HealthCheck,
  check: (seconds: number) => Promise<ProgramEnd>,
  signal: AbortSignal,
  load: LoadReader = () => null,
): Promise<ProgramEnd | null> {
  let isOver = false
  const clock = new FairClock((startPeriod + retries * interval) * 1000, () => {
    isOver = true
  })
  clock.start(load)
  try {
    for (let tries = 1; ; tries++) {
      const end = await check(timeout)
      if (end.code === 0) return null
      if (tries >= retries && isOver) return end
      await sleep(Math.min(interval * 1000, 1000, FIRST_PAUSE_MS * 2 ** tries), undefined, { signal })
    }
  } finally {
    clock.close()
  }
}

/** How a command ended, in words that follow its name. */
export function endOf({ stopped, code, signal, errorTail }: ProgramEnd): string {
  const how = stopped ? 'ran out of time' : `exited with ${signal ?? code}`
  return errorTail ? `${how}: ${errorTail}` : how
}
