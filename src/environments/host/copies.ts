import { statfsSync } from 'node:fs'
import { join } from 'node:path'
import type { Source } from '../../contracts/environment.ts'
import { offThread } from '../../files/off-thread.ts'
import type { Moves } from '../../files/relocate.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import { removeSoon } from '../launcher/client.ts'
import { scratchRoot } from '../scratch.ts'

/** Below both of these, a new copy costs no more than cleaning a used one. */
const SMALL = { entries: 64, bytes: 1024 * 1024 }
const BLOCK_BYTES = 4096
/** Copies that wait for a trial may take this share of the free disk. */
const IDLE_SHARE = 1 / 4

/** A source's files on the disk, with all that is needed to tell what has changed in them since. */
export interface LaidOut {
  root: string
  source: Source
  stamps: Float64Array
  moves: Moves
}

export interface Copy extends LaidOut {
  /** Call it once no program runs in the copy any more. */
  giveBack(): void
}

export interface CopyOrder {
  source: Source
  /** The folder in which a new copy is made. */
  parent: string
  movesFor(root: string): Moves
  /** A used copy serves the next order with the same source and this same value. With null, it is used once. */
  reuseAs: string | null
}

interface Idle {
  key: string
  laidOut: LaidOut
  /** Settles when the copy is as its author left it again, or cannot be made so. */
  ready: Promise<boolean>
}

const files = offThread<typeof import('./stage.ts')>('environments/host/stage.ts')
/** Oldest first. */
const idle: Idle[] = []
let serial = 0

/** A copy for one user. A large one is cleaned in the background once it is given back, so a trial costs what it changes. */
export async function takeCopy(order: CopyOrder): Promise<Copy> {
  const { source, reuseAs } = order
  const key = `${source.tree.id} ${reuseAs}`
  const isReused = reuseAs !== null && (source.entries > SMALL.entries || source.bytes > SMALL.bytes)
  const laidOut = (isReused && (await takeIdle(key))) || (await makeCopy(order))
  return { ...laidOut, giveBack: () => (isReused ? keepIdle(key, laidOut) : removeSoon(laidOut.root)) }
}

/** Frees the disk when a run has ended. */
export function dropIdleCopies(): void {
  for (const copy of idle.splice(0)) drop(copy)
}

async function takeIdle(key: string): Promise<LaidOut | null> {
  const place = idle.findIndex((copy) => copy.key === key)
  const [copy] = place === -1 ? [] : idle.splice(place, 1)
  if (!copy) return null
  if (await copy.ready) return copy.laidOut
  drop(copy)
  return null
}

async function makeCopy({ source, parent, movesFor }: CopyOrder): Promise<LaidOut> {
  const root = join(parent, `w${(serial++).toString(36)}`)
  const laidOut = { root, source, stamps: Stamps.blank(source.entries), moves: movesFor(root) }
  await files.stage(laidOut).catch((error: unknown) => {
    removeSoon(root)
    throw error
  })
  return laidOut
}

function keepIdle(key: string, laidOut: LaidOut): void {
  const { bavail, bsize } = statfsSync(scratchRoot())
  const sizeOf = ({ source }: LaidOut): number => source.bytes + source.entries * BLOCK_BYTES
  const taken = idle.reduce((sum, copy) => sum + sizeOf(copy.laidOut), 0)
  // Tasks come round in turn, so the copies that wait already are needed sooner than this one.
  if (taken > 0 && taken + sizeOf(laidOut) > bavail * bsize * IDLE_SHARE) {
    removeSoon(laidOut.root)
    return
  }
  const ready = files.stage(laidOut).then(
    () => true,
    () => false,
  )
  idle.push({ key, laidOut, ready })
}

function drop({ laidOut, ready }: Idle): void {
  void ready.then(() => removeSoon(laidOut.root))
}
