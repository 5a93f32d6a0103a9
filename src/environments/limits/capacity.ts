import { totalmem } from 'node:os'
import type { ResourceLimits, Resources } from '../../contracts/isolation.ts'
import { GIB } from '../../input/sizes.ts'
import { type DiskRoom, readDiskRoom } from './disk-room.ts'

const DEFAULTS = { memory: 8 * GIB, processes: 1024, disk: 10 * GIB }
/** The rest is for the system and the runner. */
const MEMORY_SHARE = 0.8
/** On a disk that was nearly full to begin with, a trial that writes less than this is not to blame. */
const MODEST_DISK_USE = 4 * GIB

let host: { memory: number; disk: DiskRoom } | undefined

/**
 * The limits that a trial gets here. One that the host cannot hold is lowered, since a runaway agent would otherwise take
 * the whole machine while still within it. The host is measured once, so that no trial's limit depends on its neighbours.
 */
export function resourcesFor(declared: ResourceLimits): Resources {
  host ??= { memory: Math.min(totalmem(), process.constrainedMemory() || Infinity), disk: readDiskRoom() }
  const { free, size } = host.disk
  const { memory, processes, disk } = { ...DEFAULTS, memory: Math.min(DEFAULTS.memory, host.memory / 2), ...declared }
  const fairShare = Math.max(free / 2, Math.min(size / 2, MODEST_DISK_USE))
  return {
    memory: Math.floor(Math.min(memory, host.memory * MEMORY_SHARE)),
    processes,
    threads: 4 * processes + 1024,
    disk: Math.floor(disk < free ? disk : Math.min(disk, fairShare)),
    cpus: declared.cpus,
  }
}

/** Those of a trial's limits that hold for its scorers too. */
export function declaredResources(limits: ResourceLimits): ResourceLimits {
  return Object.fromEntries(Object.entries(limits).filter(([key]) => key in DEFAULTS || key === 'cpus'))
}
