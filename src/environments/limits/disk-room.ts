import { randomBytes } from 'node:crypto'
import { rmSync, statfsSync, writeFileSync } from 'node:fs'
import { MIB } from '../../input/sizes.ts'
import { scratchRoot } from '../scratch.ts'
import { ENTRY_BYTES } from './disk-use.ts'

const PROBE_BYTES = 64 * 1024
/** File systems refuse writes a little before their last block. */
const LAST_BYTES = MIB

/** The disk that holds the trials' folders, in bytes. */
export interface DiskRoom {
  size: number
  free: number
  /** Grows by at least as much as any trial's use does. */
  used: number
  isFull: boolean
}

export function readDiskRoom(): DiskRoom {
  const { bsize, blocks, bfree, bavail, files, ffree } = statfsSync(scratchRoot())
  const [size, free] = [blocks * bsize, bavail * bsize]
  const isLow = free < Math.min(LAST_BYTES, size / 32)
  const hasReserve = bavail === 0 && bfree > 0 && process.getuid?.() === 0
  const isFull = (files > 0 && ffree === 0) || (isLow && !(hasReserve && canWrite()))
  return { size, free, used: (blocks - bfree) * bsize + (files - ffree) * ENTRY_BYTES, isFull }
}

/** Root may be allowed the blocks that a file system keeps in reserve. */
function canWrite(): boolean {
  const probe = `${scratchRoot()}/room`
  try {
    // Random, since some file systems compress.
    writeFileSync(probe, randomBytes(PROBE_BYTES))
    return true
  } catch {
    return false
  } finally {
    rmSync(probe, { force: true })
  }
}
