import { execFileSync } from 'node:child_process'
import { closeSync, existsSync, readdirSync, readFileSync } from 'node:fs'

/** Within this time process ids cannot have gone full circle. */
const RECENT_MS = 1000
const MAX_PROBES = 200
const KERNEL_THREAD = 0x200000
const IPC_DESCRIPTOR = 3
const CLOSE_ON_EXEC = 0o2000000

export interface Since {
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

/** Empty if the process is gone or is someone else's. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8')
  } catch {
    return ''
  }
}

/** The live processes: all of them, or at least those that started after `since`. */
export function listProcesses(since?: Since): Process[] {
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

/** A descriptor that the user's shell left open would pass through Node and bubblewrap to every agent. */
export function closeInherited(): void {
  if (process.platform !== 'linux') return
  for (const descriptor of readdirSync('/proc/self/fd').map(Number)) {
    const flags = /^flags:\s*(\d+)/m.exec(readProc(`self/fdinfo/${descriptor}`))?.[1]
    if (descriptor > IPC_DESCRIPTOR && flags && !(Number.parseInt(flags, 8) & CLOSE_ON_EXEC)) closeSync(descriptor)
  }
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
