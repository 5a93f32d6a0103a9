import { readProc, statFields } from '../launcher/processes.ts'

/** Linux counts these times in hundredths of a second, whatever its own tick. */
const MS_PER_TICK = 10
const SCHED_IDLE = 5

/** A process or a thread, by its `stat`. */
export interface Stat {
  isRunnable: boolean
  /** Of all its threads, and of the children that it has waited for. */
  processorMs: number
  /** Its nice value. Infinite if it runs only on an idle processor. */
  niceness: number
  threads: number
}

/** What the scheduler has counted for one thread. */
export interface Turns {
  ranMs: number
  /** Time in which it was ready to run, and had no processor. A wait counts only once it is over. */
  waitedMs: number
}

/** `path` is a folder below /proc. Null if the process is gone. */
export function readStat(path: number | string): Stat | null {
  const fields = statFields(path)
  if (!fields[0]) return null
  // By the numbers in proc_pid_stat(5).
  const field = (number: number): number => Number(fields[number - 3])
  return {
    isRunnable: fields[0] === 'R',
    processorMs: (field(14) + field(15) + field(16) + field(17)) * MS_PER_TICK,
    niceness: field(41) === SCHED_IDLE ? Infinity : field(19),
    threads: field(20),
  }
}

/** Zeros if the thread is gone, or the system does not count them. */
export function readTurns(path: string): Turns {
  const [ran = 0, waited = 0] = readProc(`${path}/schedstat`).split(' ').map(Number)
  return { ranMs: ran / 1e6, waitedMs: waited / 1e6 }
}
