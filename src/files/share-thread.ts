import { setImmediate } from 'node:timers/promises'

const TURN_MS = 20

let turnBegan = 0

/** For a long stretch of work that never waits. Now and then it lets timers, signals and the other trials have the thread. */
export async function shareThread(): Promise<void> {
  if (performance.now() - turnBegan < TURN_MS) return
  await setImmediate()
  turnBegan = performance.now()
}
