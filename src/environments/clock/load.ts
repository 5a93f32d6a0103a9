import { getPriority } from 'node:os'
import type { Box } from '../../contracts/isolation.ts'
import { launcherLagMs } from '../launcher/client.ts'
import { pidsIn } from '../limits/members.ts'
import { readStat, readTurns, type Turns } from './proc.ts'

/** On a processor that is not crowded, threads wait for less than this share of the time that they run. */
const CROWDED = 0.25

/** How a box's processes have fared since the last reading. */
export interface Load {
  /** Processor time, over all cores. */
  usedMs: number
  /** How long its threads waited for a processor, in sum, and how long the launcher kept programs waiting. */
  waitedMs: number
  /**
   * True if it seems to have waited all along: it is ready to run on a crowded processor, or the launcher has yet to
   * start its program or to tell of its end. `waitedMs` misses a wait that still lasts, and processes that came and went.
   */
  isHeldUp: boolean
  /** True if no program runs, so that the session waits only for this process, which is starting it or winding it up. */
  waitsForUs?: boolean
}

const NO_PROGRAM: Load = { usedMs: 0, waitedMs: 0, isHeldUp: false, waitsForUs: true }

/** Gives null where the system has no /proc. */
export type LoadReader = () => Load | null

export function loadReader(box: Pick<Box, 'processes'>): LoadReader {
  let threads = new Map<number, Turns>()
  let liveMs = 0
  let lagMs: number | undefined
  // The count by process is coarse, and the count by thread misses those that ended. The greater is the closer.
  const total = { byProcess: 0, byThread: 0 }

  return () => {
    const pids = box.processes()
    if (!pids) return process.platform === 'linux' ? NO_PROGRAM : null
    const lagNowMs = launcherLagMs()
    const newLagMs = lagNowMs - (lagMs ?? lagNowMs)
    lagMs = lagNowMs
    const earlier = { threads, liveMs, usedMs: Math.max(total.byProcess, total.byThread) }
    const ownNiceness = getPriority()
    let [ranMs, waitedMs, isRunnable] = [0, 0, false]
    threads = new Map()
    liveMs = 0
    for (const pid of pids) {
      const whole = readStat(pid)
      if (!whole) continue
      liveMs += whole.processorMs
      for (const id of whole.threads > 1 ? pidsIn(`/proc/${pid}/task`) : [pid]) {
        const stat = id === pid ? whole : readStat(`${pid}/task/${id}`)
        const turns = readTurns(`${pid}/task/${id}`)
        const before = earlier.threads.get(id)
        threads.set(id, turns)
        ranMs += Math.max(0, turns.ranMs - (before?.ranMs ?? 0))
        // A thread that lowered its own priority has chosen to wait.
        if (!stat || stat.niceness > ownNiceness) continue
        waitedMs += Math.max(0, turns.waitedMs - (before?.waitedMs ?? 0))
        isRunnable ||= stat.isRunnable
      }
    }
    total.byProcess += Math.max(0, liveMs - earlier.liveMs)
    total.byThread += ranMs
    return {
      usedMs: Math.max(total.byProcess, total.byThread) - earlier.usedMs,
      waitedMs: waitedMs + newLagMs,
      isHeldUp: threads.size === 0 || (isRunnable && waitedMs >= ranMs * CROWDED),
    }
  }
}
