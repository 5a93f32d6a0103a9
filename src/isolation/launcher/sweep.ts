import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

/** The variable by which a box's processes are known once they have left its process group. */
export const MARKER = 'AEC_BOX'

const GIVE_UP_MS = 5000
/** Within this time process ids cannot have gone full circle. */
const RECENT_MS = 1000
const MAX_PROBES = 200
const MAX_SECOND_LOOKS = 3
const KERNEL_THREAD = 0x200000

interface Since {
  pid: number
  time: number
}

interface Process {
  pid: number
  parent: number
  session: number
  /** Null while it cannot be told, which is so for a moment during `exec`. */
  environment(): string | null
}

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

/** Empty if the process is gone or is someone else's. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8')
  } catch {
    return ''
  }
}

function listProcesses(since?: Since): Process[] {
  if (process.platform !== 'linux') return askPs()
  return candidates(since).flatMap((pid) => {
    const stat = readProc(`${pid}/stat`)
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    const [state, parent, , session, , , flags] = fields
    // A leader that has ended before its other threads shows as a zombie too.
    const dead = state === 'X' || (state === 'Z' && fields[17] === '1')
    if (!stat || dead || Number(flags) & KERNEL_THREAD) return []
    const environment = (): string | null => readProc(`${pid}/environ`) || (state === 'S' ? '' : null)
    return { pid, parent: Number(parent), session: Number(session), environment }
  })
}

function candidates(since?: Since): number[] {
  if (since && performance.now() - since.time < RECENT_MS) {
    const count = Number(readProc('sys/kernel/ns_last_pid')) - since.pid + 1
    if (count > 0 && count <= MAX_PROBES) {
      return Array.from({ length: count }, (_, index) => since.pid + index).filter((pid) => existsSync(`/proc/${pid}`))
    }
  }
  return readdirSync('/proc').map(Number).filter(Boolean)
}

/** The `ps` of macOS appends the environment to the command, and tells the group but not the session. */
function askPs(): Process[] {
  const table = execFileSync('/bin/ps', ['-xEww', '-o', 'pid=,ppid=,pgid=,state=,command='], { maxBuffer: 2 ** 28 })
  return [...String(table).matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ].*$/gm)].map(([line, pid, parent, group]) => ({
    pid: Number(pid),
    parent: Number(parent),
    session: Number(group),
    environment: () => line,
  }))
}
