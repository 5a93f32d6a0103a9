import type { BoxEvent, Resource, Resources } from '../../contracts/isolation.ts'
import { describeProcess } from '../launcher/processes.ts'
import type { Running } from '../launcher/start.ts'
import { Cgroup } from './cgroup.ts'
import { CpuLimit } from './cpus.ts'
import { bytesInMemory, findHeldFiles, type HeldFiles } from './held-files.ts'
import { Members, pidsIn } from './members.ts'
import { forgetOomKills, hasHostJustKilled } from './oom-kills.ts'
import { raisePriority } from './priority.ts'
import { memoryOf, readProcessUse, withoutRepeats } from './process-use.ts'

const PAUSE_MS = { least: 100, most: 1000, inSurge: 10 }
const FIRST_LOOK_MS = 50
/** With many boxes, the pause grows so that watching takes about this share of a core. */
const CPU_SHARE = 1 / 25
/** So many new processes between two looks may be a fork bomb. */
const SURGE = 32
/** Open files and mounts cost more to list, so that is done at every so many looks. */
const LOOKS_PER_SEARCH = 5

const watches = new Set<BoxWatch>()
const members = new Members()
let timer: NodeJS.Timeout | undefined

/** Runs in the launcher, and holds the processes of one box to their limits. A box that ends before the first look costs nothing. */
export class BoxWatch {
  readonly name: string
  readonly since: number = performance.now()
  readonly programs: Running[] = []
  readonly #limits: Resources
  readonly #tell: (event: BoxEvent) => void
  readonly #cpus: CpuLimit | undefined
  /** Undefined until the first look. */
  #cgroup: Cgroup | null | undefined
  #pids: number[] = []
  #count = 0
  #looks = 0
  #held: HeldFiles = { mounts: [], nameless: { memory: 0, disk: 0 } }

  /** Once `tell` has named a limit, the box is no longer watched, and the caller must end it. */
  constructor(name: string, limits: Resources, tell: (event: BoxEvent) => void) {
    this.name = name
    this.#limits = limits
    this.#tell = tell
    this.#cpus = limits.cpus ? new CpuLimit(limits.cpus) : undefined
    watches.add(this)
    if (timer) return
    forgetOomKills()
    timer = setTimeout(lookAtAll, PAUSE_MS.least)
  }

  /** Call it when one of its programs has ended, before that is reported. */
  noteExit(isSuccess: boolean): void {
    if (!watches.has(this) || (isSuccess && this.#looks === 0)) return
    if (this.#cgroup) this.#askCgroup(this.#cgroup)
    else if (hasHostJustKilled()) this.#tell('host_memory')
  }

  /** Call it once its processes are gone. */
  end(): void {
    watches.delete(this)
    this.#cgroup?.remove()
  }

  /** Those of its programs whose process ids have not been given up. */
  get leaders(): number[] {
    const isLive = ({ child }: Running): boolean => child.exitCode === null && child.signalCode === null
    return this.programs.flatMap((program) => (isLive(program) ? program.child.pid : program.leader?.()) ?? [])
  }

  get isCrowded(): boolean {
    return Math.max(this.#count, this.#pids.length) > SURGE
  }

  /** Counts the processes in its sandboxes, which takes one call each. True if they are multiplying. */
  countQuickly(): boolean {
    const procs = this.programs.flatMap((program) => program.proc?.() ?? [])
    const count = procs.reduce((sum, proc) => sum + pidsIn(proc).length - 1, 0)
    const isSurging = count > this.#count + SURGE
    this.#count = count
    if (count > this.#limits.processes) this.#cross('processes')
    return isSurging
  }

  look(pids: number[], hostHasKilled: boolean): void {
    if (this.#cgroup === undefined) this.#openCgroup()
    // Bubblewrap and a container's holder stay outside, since they have to outlive a kill in order to report it.
    const outside = this.programs.flatMap(({ proc, child }) => (proc ? child.pid : []))
    this.#cgroup?.adopt(pids.filter((pid) => !outside.includes(describeProcess(pid)?.session)))
    if (this.#cgroup) this.#askCgroup(this.#cgroup)
    else if (hostHasKilled && this.#pids.some((pid) => !pids.includes(pid))) this.#tell('host_memory')
    this.#pids = pids
    if (this.isCrowded) raisePriority(true)
    const crossed = this.#crossed(pids)
    if (crossed) this.#cross(crossed)
    else if (!this.#cgroup?.limitsCpus) this.#cpus?.look(pids)
  }

  #openCgroup(): void {
    this.#cgroup = Cgroup.open(this.name, this.#limits)
    if (this.#cgroup) this.#tell('cgroup')
  }

  #askCgroup(cgroup: Cgroup): void {
    const event = cgroup.event()
    if (event === 'memory' || event === 'processes') this.#cross(event)
    else if (event) this.#tell(event)
  }

  #crossed(pids: number[]): Resource | null {
    const { memory, processes, disk } = this.#limits
    const sandboxes = this.programs.filter((program) => program.proc)
    if (sandboxes.length === 0 && pids.length > processes) return 'processes'
    // A sandbox that is still being built shows the host's mounts.
    const isBuilt = sandboxes.length === 0 || sandboxes.some((program) => program.proc?.())
    if (isBuilt && this.#looks++ % LOOKS_PER_SEARCH === 0) this.#held = findHeldFiles(pids)
    if (this.#held.nameless.disk > disk) return 'disk'
    const uses = pids.map(readProcessUse)
    if (uses.reduce((sum, { threads }) => sum + threads, 0) > this.#limits.threads) return 'processes'
    if (memoryOf(uses, bytesInMemory(this.#held)) <= memory) return null
    // That sum can overstate, and a stop needs evidence. Two exact ones must agree, as processes change while they are read.
    this.#held = findHeldFiles(pids)
    const isOver = (): boolean => memoryOf(withoutRepeats(pids.map(readProcessUse)), bytesInMemory(this.#held)) > memory
    return isOver() && isOver() ? 'memory' : null
  }

  #cross(resource: Resource): void {
    if (watches.delete(this)) this.#tell(resource)
  }
}

function lookAtAll(): void {
  timer = undefined
  if (watches.size === 0) {
    raisePriority(false)
    return
  }
  const before = process.cpuUsage()
  const due = [...watches].filter(({ since }) => performance.now() - since > FIRST_LOOK_MS)
  // A fork bomb leaves the launcher little of the processor, so nothing else is read until it is stopped or has levelled off.
  const isSurging = due.map((watch) => watch.countQuickly()).includes(true)
  raisePriority(due.some((watch) => watch.isCrowded))
  const hostHasKilled = !isSurging && hasHostJustKilled()
  if (!isSurging && due.length > 0) {
    const pids = members.list(new Map([...watches].map(({ name, leaders }) => [name, leaders])))
    for (const watch of due) watch.look(pids.get(watch.name) ?? [], hostHasKilled)
  }
  const { user, system } = process.cpuUsage(before)
  const pause = Math.min(PAUSE_MS.most, Math.max(PAUSE_MS.least, (user + system) / 1000 / CPU_SHARE))
  timer = setTimeout(lookAtAll, isSurging ? PAUSE_MS.inSurge : pause)
}
