// Runs off the main thread.
import { chmodSync, closeSync, constants, fstatSync, lstatSync, openSync, type Stats } from 'node:fs'
import { namesIn, onDisk } from '../../files/byte-paths.ts'

/** The least that a file or a folder counts for, so that empty ones cannot use up the disk's inodes for free. */
export const ENTRY_BYTES = 4096

/** Each level holds a descriptor. */
const MAX_DEPTH = 200
const O_PATH = 0o10000000
const MAY_LIST = 0o500

export interface DiskUse {
  total: number
  /** The part that has been written or changed since the given time. */
  changed: number
}

/** The bytes that folders take, given by their byte paths. Programs may be changing them meanwhile. No link is followed. */
export function measureDiskUse(folders: string[], sinceMs: number): DiskUse {
  const use = { total: 0, changed: 0 }
  const linked = new Set<string>()
  const count = ({ blocks, ctimeMs, nlink, dev, ino }: Stats): void => {
    if (nlink > 1 && linked.has(`${dev} ${ino}`)) return
    if (nlink > 1) linked.add(`${dev} ${ino}`)
    const bytes = Math.max(ENTRY_BYTES, blocks * 512)
    use.total += bytes
    if (ctimeMs >= sinceMs) use.changed += bytes
  }
  const visit = (path: string, depth: number): void => {
    try {
      const stats = lstatSync(onDisk(path))
      count(stats)
      if (!stats.isDirectory() || depth === MAX_DEPTH) return
      inFolder(path, (folder) => {
        for (const name of namesIn(folder)) visit(`${folder}/${name}`, depth + 1)
      })
    } catch {
      // It has just been moved or removed.
    }
  }
  for (const folder of folders) visit(folder, 0)
  return use
}

/**
 * On Linux, a descriptor stands for the folder. Its path is short at any depth, and no link can take its place.
 * That makes it safe to open a folder that its owner has closed, for as long as it is read.
 */
function inFolder(path: string, read: (folder: string) => void): void {
  if (process.platform !== 'linux') return void read(path)
  const descriptor = openSync(onDisk(path), O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW)
  const folder = `/proc/self/fd/${descriptor}`
  const { mode } = fstatSync(descriptor)
  const isClosed = (mode & MAY_LIST) !== MAY_LIST && process.getuid?.() !== 0
  try {
    if (isClosed) chmodSync(folder, mode | MAY_LIST)
    read(folder)
  } finally {
    const isAsOpened = isClosed && fstatSync(descriptor).mode === (mode | MAY_LIST)
    if (isAsOpened) chmodSync(folder, mode)
    closeSync(descriptor)
  }
}
