import { setTimeout as delay } from 'node:timers/promises'
import type { Source } from '../../contracts/environment.ts'
import { toBytes } from '../../files/byte-paths.ts'
import { offThread } from '../../files/off-thread.ts'
import { GIB } from '../../input/sizes.ts'
import { type DiskRoom, readDiskRoom } from './disk-room.ts'
import { ENTRY_BYTES } from './disk-use.ts'

/** A disk with little room can be filled and emptied again in a moment. */
const TICK_MS = { roomy: 100, tight: 10 }
const TIGHT_BYTES = GIB
const FAST_BYTES_PER_MS = GIB / 1000
const WALK_MS_PER_ENTRY = 0.01
/** Walks that the disk's own figures do not call for take at most this share of the time, but for the last. */
const WALK_SHARE = 1 / 20
/** A file that is being removed has no name for a walk to find, but keeps its room for up to this long. */
const REMOVAL_MS = 200

const walker = offThread<typeof import('./disk-use.ts')>('environments/limits/disk-use.ts')
const watches = new Set<DiskWatch>()
let timer: NodeJS.Timeout | undefined

export interface DiskQuota {
  limit: number
  /** Files that have not changed since this time of day are not the box's. */
  sinceMs: number
  folders(): string[]
  /** The author's files among them, which are not the box's either. */
  staged(): Source[]
  onCrossed(): void
  /** The disk was full while the box was within its limit. */
  onShortage(): void
}

/**
 * Holds one box to its limit on disk. Its folders are walked only when it can have crossed that limit: when the disk
 * has filled by as much as the box had left, or when there has been time to write as much while others removed files.
 */
export class DiskWatch {
  readonly #quota: DiskQuota
  #room: DiskRoom = readDiskRoom()
  #left: number
  #growth = 0
  #walkedAt = performance.now()
  #walkMs: number
  #walking: Promise<void> | null = null
  #hasMetFullDisk = this.#room.isFull
  #isExcused = false
  #hasCrossed = false

  constructor(quota: DiskQuota) {
    this.#quota = quota
    this.#left = quota.limit
    this.#walkMs = quota.staged().reduce((sum, { entries }) => sum + entries * WALK_MS_PER_ENTRY, 0)
    watches.add(this)
    if (!timer) timer = nextTick(this.#room)
  }

  /** Takes a last look, once the box's processes are gone. */
  async end(): Promise<void> {
    await this.#walking
    const room = roomIfAny()
    if (room) this.look(room, true)
    await this.#walking
    watches.delete(this)
  }

  look(room: DiskRoom, isLast = false): void {
    this.#growth += Math.max(0, room.used - this.#room.used)
    this.#room = room
    this.#hasMetFullDisk ||= room.isFull && !this.#isExcused
    if (this.#walking || this.#hasCrossed) return
    const elapsed = performance.now() - this.#walkedAt
    const isAffordable = isLast || elapsed * WALK_SHARE > this.#walkMs
    const hadTime = isAffordable && elapsed * FAST_BYTES_PER_MS > this.#left
    if (!hadTime && this.#growth <= this.#left && !this.#hasMetFullDisk) return
    this.#walking = this.#walk()
      .catch(() => {
        // The trial's own file work fails likewise, and says why.
      })
      .finally(() => {
        this.#walking = null
      })
  }

  async #walk(): Promise<void> {
    const { limit, sinceMs, folders, staged, onCrossed, onShortage } = this.#quota
    const wasFull = this.#hasMetFullDisk
    const hadNeighbours = watches.size > 1
    const stagedBytes = staged().reduce((sum, { bytes, entries }) => sum + bytes + entries * ENTRY_BYTES, 0)
    // A walk can miss what is written while it runs.
    this.#walkedAt = performance.now()
    this.#hasMetFullDisk = false
    this.#growth = 0
    const { total, changed } = await walker.measureDiskUse(folders().map(toBytes), sinceMs)
    this.#walkMs = performance.now() - this.#walkedAt
    // Each can only overstate: the first by what others left in the folders, the second by staged files that were edited.
    this.#left = limit - Math.min(total - stagedBytes, changed)
    this.#hasCrossed = this.#left < 0
    if (this.#hasCrossed) return onCrossed()
    // A box that runs alone must not earn an excuse by filling the disk and emptying it again.
    if (!wasFull || !(hadNeighbours || (await staysFull()))) return
    this.#isExcused = true
    onShortage()
  }
}

async function staysFull(): Promise<boolean> {
  for (let waited = 0; readDiskRoom().isFull; waited += TICK_MS.tight) {
    if (waited >= REMOVAL_MS) return true
    await delay(TICK_MS.tight)
  }
  return false
}

function nextTick({ free }: DiskRoom): NodeJS.Timeout {
  return setTimeout(tick, free < TIGHT_BYTES ? TICK_MS.tight : TICK_MS.roomy).unref()
}

function tick(): void {
  timer = undefined
  const room = watches.size > 0 && roomIfAny()
  if (!room) return
  timer = nextTick(room)
  for (const watch of watches) watch.look(room)
}

/** Null if the trials' folder is gone. Each trial fails on that by itself. */
function roomIfAny(): DiskRoom | null {
  try {
    return readDiskRoom()
  } catch {
    return null
  }
}
