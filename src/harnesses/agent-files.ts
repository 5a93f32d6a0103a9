import { closeSync, constants, fstatSync, openSync, readSync, realpathSync } from 'node:fs'
import { type Entry, walk } from '../files/walk.ts'

const MAX_ENTRIES = 20_000
const MAX_WHOLE_BYTES = 32 * 1024 * 1024

/** The regular files below a folder that an agent may be changing, and whether that is all of them. */
export function findAgentFiles(root: string, skip?: (entry: Entry) => boolean): { files: Entry[]; whole: boolean } {
  const files: Entry[] = []
  let seen = 0
  try {
    for (const entry of walk(root, skip)) {
      if (++seen > MAX_ENTRIES) return { files, whole: false }
      if (entry.dirent.isFile()) files.push(entry)
    }
    return { files, whole: true }
  } catch {
    return { files, whole: false }
  }
}

/** Small files, each read whole, within one limit for them all. */
export function readAgentFiles(files: Entry[]): (Entry & { bytes: Buffer })[] {
  let room = MAX_WHOLE_BYTES
  return files.map((entry) => {
    const bytes = readAgentFile(entry.file, room)
    room -= bytes.length
    return { ...entry, bytes }
  })
}

/**
 * Up to `maxBytes` of a file, given by its real path; nothing if it cannot be read. The agent may swap any folder on the
 * way for a link at any time, so the check is on what was opened.
 */
export function readAgentFile(file: string, maxBytes: number, offset = 0): Buffer {
  let descriptor: number | undefined
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    const stats = fstatSync(descriptor)
    if (!stats.isFile() || stats.size <= offset) return Buffer.alloc(0)
    const opened = realpathSync.native(process.platform === 'linux' ? `/proc/self/fd/${descriptor}` : file)
    if (opened !== file) return Buffer.alloc(0)
    const bytes = Buffer.allocUnsafe(Math.min(stats.size - offset, maxBytes))
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, offset))
  } catch {
    return Buffer.alloc(0)
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}
