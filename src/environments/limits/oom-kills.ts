import { readKernelFile, readProc } from '../launcher/processes.ts'
import { field } from './process-use.ts'

/** A process is counted as it is killed, and takes a while to free its memory and go. */
const DYING_MS = 2000

let counter: string | undefined
let kills: number | undefined
let lastKillAt = -Infinity

/** Starts from the present count, so that no earlier kill is taken for a new one. */
export function forgetOomKills(): void {
  kills = undefined
  lastKillAt = -Infinity
  hasHostJustKilled()
}

/** Whether the kernel has just killed some process for lack of memory. It does not say which. */
export function hasHostJustKilled(): boolean {
  counter ??= nearestCounter()
  const count = field(readKernelFile(counter), 'oom_kill')
  if (count > (kills ?? count)) lastKillAt = performance.now()
  kills = count
  return performance.now() - lastKillAt < DYING_MS
}

/** Our cgroup's count leaves out the kills in other containers. */
function nearestCounter(): string {
  const groups = readProc('self/cgroup')
  const [version1, version2] = [/^\d+:memory:(.*)/m, /^0::(.*)/m].map((line) => line.exec(groups)?.[1])
  const files = [`/sys/fs/cgroup/memory${version1}/memory.oom_control`, `/sys/fs/cgroup${version2}/memory.events`]
  return files.find((file) => readKernelFile(file).includes('oom_kill ')) ?? '/proc/vmstat'
}
