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
  isKernel?: boolean
  /** Null while it cannot be told, which is so for a moment during `exec`. */
  environment(): string | null
}

/** Empty if the process is gone or is someone else's. */
export function readProc(path: string): string {
  return readKernelFile(`/proc/${path}`)
}

/** Empty if there is no such file. */
export function readKernelFile(file: string): string {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    return ''
  }
}

/** The live processes: all of them, or at least those that started after `since`. */
export function listProcesses(since?: Since): Process[] {
  if (process.platform !== 'linux') return askPs()
  return candidates(since)
    .flatMap((pid) => describeProcess(pid) ?? [])
    .filter(({ isKernel }) => !isKernel)
}

/** Undefined unless it is alive. For Linux only. */
export function describeProcess(pid: number): Process | undefined {
  const fields = statFields(pid)
  const [state, parent, , session, , , flags] = fields
  // A leader that has ended before its other threads shows as a zombie too.
  if (!state || state === 'X' || (state === 'Z' && fields[17] === '1')) return undefined
  const environment = (): string | null => readProc(`${pid}/environ`) || (state === 'S' ? '' : null)
  const isKernel = (Number(flags) & KERNEL_THREAD) !== 0
  return { pid, parent: Number(parent), session: Number(session), isKernel, environment }
}

/** The fields of a process's `stat` after its name, which may hold spaces. A thread is `PID/task/ID`. */
export function statFields(pid: number | string): string[] {
  const stat = readProc(`${pid}/stat`)
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ')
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
