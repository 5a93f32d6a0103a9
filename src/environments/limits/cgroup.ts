import { mkdirSync, rmdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { BoxEvent, Resources } from '../../contracts/isolation.ts'
import { look } from '../../files/paths.ts'
import { readKernelFile, readProc } from '../launcher/processes.ts'
import { field } from './process-use.ts'

const CPU_PERIOD = 100_000

let delegated: string | null | undefined

/** A cgroup of one box. With it, the kernel holds the limits between two looks as well. */
export class Cgroup {
  readonly #folder: string
  readonly limitsCpus: boolean

  /** Null unless the user has been delegated a place for one. */
  static open(name: string, limits: Resources): Cgroup | null {
    if (delegated === undefined) delegated = findDelegated()
    try {
      return delegated ? new Cgroup(`${delegated}/aec-${name}`, limits) : null
    } catch {
      return null
    }
  }

  private constructor(folder: string, { memory, threads, cpus }: Resources) {
    this.#folder = folder
    mkdirSync(folder)
    this.#set('memory.max', memory)
    this.#set('memory.swap.max', 0)
    this.#set('memory.oom.group', 1)
    this.#set('pids.max', threads)
    this.limitsCpus = cpus !== undefined && this.#set('cpu.max', `${Math.ceil(cpus * CPU_PERIOD)} ${CPU_PERIOD}`)
  }

  /** Moves in those that are not yet inside. What they start later is born there. */
  adopt(pids: number[]): void {
    const inside = new Set(this.#get('cgroup.procs').split('\n').map(Number))
    for (const pid of pids) if (!inside.has(pid)) this.#set('cgroup.procs', pid)
  }

  /** What the kernel has had to do, if anything. */
  event(): BoxEvent | null {
    const memory = this.#get('memory.events')
    if (field(memory, 'oom') > 0) return 'memory'
    if (field(this.#get('pids.events'), 'max') > 0) return 'processes'
    return field(memory, 'oom_kill') > 0 ? 'host_memory' : null
  }

  /** Call it once its processes are gone. */
  remove(): void {
    try {
      rmdirSync(this.#folder)
    } catch {
      // It goes with the user's session.
    }
  }

  #get(name: string): string {
    return readKernelFile(`${this.#folder}/${name}`)
  }

  /** False if the kernel lacks the setting, or the process has ended. */
  #set(name: string, value: string | number): boolean {
    try {
      writeFileSync(`${this.#folder}/${name}`, String(value), { flag: 'r+' })
      return true
    } catch {
      return false
    }
  }
}

/**
 * The cgroup above ours, if it is of version 2 and belongs to the user, as in a systemd user session. Root owns them all,
 * which is no permission to use any. Nor may a box leave a cgroup on which the user has set limits of their own.
 */
function findDelegated(): string | null {
  const own = `/sys/fs/cgroup${/^0::(.*)/m.exec(readProc('self/cgroup'))?.[1]}`
  const parent = dirname(own)
  const uid = process.getuid?.()
  if (!uid || look(`${parent}/cgroup.procs`)?.uid !== uid) return null
  const controllers = readKernelFile(`${parent}/cgroup.subtree_control`).split(/\s/)
  const isLimited = ['memory.max', 'memory.high', 'cpu.max'].some((name) =>
    /^\d/.test(readKernelFile(`${own}/${name}`)),
  )
  return controllers.includes('memory') && controllers.includes('pids') && !isLimited ? parent : null
}
