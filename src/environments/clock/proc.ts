import { readdirSync } from 'node:fs'
import { readProc } from '../launcher/processes.ts'

/** Linux counts these times in hundredths of a second, whatever its own tick. */
const MS_PER_TICK = 10
const SCHED_IDLE = 5

/** A process or a thread, by its `stat`. */
export interface Stat {
  isRunnable: boolean
  parent: number
  session: number
  /** Of all its threads, and of the children that it has waited for. */
  processorMs: number
  /** Its nice value. Infinite if it runs only on an idle processor. */
  niceness: number
  threads: number
  /** Since the machine started. */
  startedMs: number
}

/** What the scheduler has counted for one thread. */
export interface Turns {
  ranMs: number
  /** Time in which it was ready to run, and had no processor. A wait counts only once it is over. */
  waitedMs: number
}

/** `path` is a folder below /proc. Null if the process is gone. */
export function readStat(path: string): Stat | null {
  const text = readProc(`${path}/stat`)
  if (!text) return null
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ')
  // By the numbers in proc_pid_stat(5).
  const field = (number: number): number => Number(fields[number - 3])
  return {
    isRunnable: fields[0] === 'R',
    parent: field(4),
    session: field(6),
    processorMs: (field(14) + field(15) + field(16) + field(17)) * MS_PER_TICK,
    niceness: field(41) === SCHED_IDLE ? Infinity : field(19),
    threads: field(20),
    startedMs: field(22) * MS_PER_TICK,
  }
}

/** Zeros if the thread is gone, or the system does not count them. */
export function readTurns(path: string): Turns {
  const [ran = 0, waited = 0] = readProc(`${path}/schedstat`).split(' ').map(Number)
  return { ranMs: ran / 1e6, waitedMs: waited / 1e6 }
}

/** The processes or threads in a folder below /proc. None if it cannot be read. */
export function listIds(path: string): number[] {
  try {
    return readdirSync(`/proc/${path}`).map(Number).filter(Boolean)
  } catch {
    return []
  }
}
