import { readlinkSync, statfsSync } from 'node:fs'
import { list, look } from '../../files/paths.ts'
import { readProc } from '../launcher/processes.ts'

const TMPFS = 0x01021994
/** About what the kernel needs for a file in memory, even an empty one. */
const INODE_BYTES = 1024

/** What a box holds that no walk of its folders and no process's size would show. */
export interface HeldFiles {
  /** A path to each file system in memory that is the box's own, such as its `/dev`, and any that it has mounted. */
  mounts: string[]
  /** The bytes in open files that have no name. */
  nameless: { memory: number; disk: number }
}

export function findHeldFiles(pids: number[]): HeldFiles {
  const mounts = ownMounts(pids)
  const devices = new Set(mounts.map((mount) => look(mount)?.dev))
  const seen = new Set<string>()
  const nameless = { memory: 0, disk: 0 }
  for (const pid of pids) {
    for (const { name } of list(`/proc/${pid}/fd`)) {
      const path = `/proc/${pid}/fd/${name}`
      const target = linkAt(path)
      const stats = target.endsWith(' (deleted)') ? look(path) : undefined
      if (!stats || stats.nlink > 0 || devices.has(stats.dev) || seen.has(`${stats.dev} ${stats.ino}`)) continue
      seen.add(`${stats.dev} ${stats.ino}`)
      nameless[/^\/(memfd:|dev\/shm\/)/.test(target) ? 'memory' : 'disk'] += stats.blocks * 512
    }
  }
  return { mounts, nameless }
}

export function bytesInMemory({ mounts, nameless }: HeldFiles): number {
  return mounts.reduce((sum, mount) => sum + bytesIn(mount), nameless.memory)
}

function ownMounts(pids: number[]): string[] {
  const spaces = new Map(pids.map((pid) => [linkAt(`/proc/${pid}/ns/mnt`), pid]))
  spaces.delete(linkAt('/proc/self/ns/mnt'))
  if (spaces.size === 0) return []
  const hosts = new Map(memoryMounts('self'))
  const own = new Map([...spaces.values()].flatMap(memoryMounts).filter(([device]) => !hosts.has(device)))
  return [...own.values()]
}

/** By device. Read-only ones only cover what is hidden. */
function memoryMounts(pid: number | 'self'): [device: string, path: string][] {
  const lines = readProc(`${pid}/mountinfo`).matchAll(/^\d+ \d+ (\S+) \S+ (\S+) (r[ow]).* - tmpfs /gm)
  const unescaped = (point: string): string =>
    point.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)))
  return [...lines]
    .filter(([, , , access]) => access === 'rw' || pid === 'self')
    .map(([, device = '', point = '']) => [device, `/proc/${pid}/root${unescaped(point)}`])
}

function bytesIn(mount: string): number {
  try {
    const { type, bsize, blocks, bfree, files, ffree } = statfsSync(mount)
    return type === TMPFS ? (blocks - bfree) * bsize + (files - ffree) * INODE_BYTES : 0
  } catch {
    return 0
  }
}

function linkAt(path: string): string {
  try {
    return readlinkSync(path)
  } catch {
    return ''
  }
}
