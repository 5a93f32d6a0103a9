import { setTimeout as sleep } from 'node:timers/promises'
import { listProcesses, type Since } from './processes.ts'

/** The variable by which a box's processes are known once they have left its process group. */
export const MARKER = 'AEC_BOX'

const GIVE_UP_MS = 5000
const MAX_SECOND_LOOKS = 3

/**
 * Kills the sessions of `leaders`, whatever carries a marker that starts with `mark`, and the children of both.
 * Resolves when they are gone. `since` spares a look at older processes.
 */
export async function sweep(mark: string, leaders: number[], since?: Since): Promise<void> {
  const doomed = new Set<number>()
  const deadline = performance.now() + GIVE_UP_MS
  for (let round = 0; performance.now() < deadline; round++) {
    let again = false
    for (const { pid, parent, session, environment } of listProcesses(since)) {
      if (!doomed.has(pid) && !doomed.has(parent) && !leaders.includes(session)) {
        // Our other children are other boxes' programs.
        const variables = parent === process.pid ? '' : environment()
        if (variables === null && round < MAX_SECOND_LOOKS) again = true
        if (!variables?.includes(`${MARKER}=${mark}`)) continue
      }
      doomed.add(pid)
      if (signal(pid, 'SIGKILL')) again = true
    }
    if (round === 0) for (const leader of leaders) signal(-leader, 'SIGKILL')
    if (!again) return
    await sleep(Math.min(round + 1, 20))
  }
}

/** False if there is no such process of ours. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}
