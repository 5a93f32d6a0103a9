import { join } from 'node:path'
import type { Source } from '../../contracts/environment.ts'
import { offThread } from '../../files/off-thread.ts'
import type { Moves } from '../../files/relocate.ts'
import { isLittleWork } from '../../files/size.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import { removeSoon } from '../launcher/client.ts'
import { canOverlay, dropUnusedLayers, takeOverlay } from './overlays.ts'
import { isWorthKeeping } from './spare-room.ts'
import { stage } from './stage.ts'

/** After so many waits this long for a used copy, a source gets a spare, so that one is cleaned while the other is in use. */
const SPARE_AFTER = { waits: 5, ms: 25 }

/** A source's files on the disk, with all that is needed to tell what has changed in them since. */
export interface LaidOut {
  root: string
  source: Source
  stamps: Float64Array
  moves: Moves
  /** For an overlay: the folder that holds all that has changed. */
  upper?: string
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
  /** True if no file names the copy's own path, so that one set of files can lie below many overlays. */
  mayOverlay: boolean
}

interface Idle {
  key: string
  laidOut: LaidOut
  /** Settles when the copy is as its author left it again, or cannot be made so. */
  ready: Promise<boolean>
}

const threaded = offThread<typeof import('./stage.ts')>('environments/host/stage.ts')
/** Oldest first. */
const idle: Idle[] = []
/** By key. */
const longWaits = new Map<string, number>()
let serial = 0

/**
 * A copy for one user, at the cost of what that user changes. A large one is an overlay where that is faithful.
 * Elsewhere it is cleaned in the background once it is given back, and then serves the next user.
 */
export async function takeCopy(order: CopyOrder): Promise<Copy> {
  const { source, reuseAs } = order
  const key = `${source.tree.id} ${reuseAs}`
  const isReused = reuseAs !== null && isLarge(source)
  if (isReused && order.mayOverlay && (await canOverlay(source))) return takeOverlay(source, () => makeCopy(order))
  const laidOut = (isReused && (await takeIdle(key, order))) || (await makeCopy(order))
  return { ...laidOut, giveBack: () => (isReused ? keepIdle(key, laidOut) : removeSoon(laidOut.root)) }
}

/** Frees the disk when a run has ended. */
export function dropIdleCopies(): void {
  for (const copy of idle.splice(0)) drop(copy)
  longWaits.clear()
  dropUnusedLayers()
}

/** Otherwise a new copy costs no more than cleaning a used one, or than asking another thread for it. */
function isLarge({ entries, bytes }: Source): boolean {
  return !isLittleWork(entries, bytes)
}

async function takeIdle(key: string, order: CopyOrder): Promise<LaidOut | null> {
  const place = idle.findIndex((copy) => copy.key === key)
  const [copy] = place === -1 ? [] : idle.splice(place, 1)
  if (!copy) return null
  const began = performance.now()
  const isClean = await copy.ready
  if (performance.now() - began > SPARE_AFTER.ms) noteLongWait(key, order)
  if (isClean) return copy.laidOut
  drop(copy)
  return null
}

function noteLongWait(key: string, order: CopyOrder): void {
  const waits = (longWaits.get(key) ?? 0) + 1
  longWaits.set(key, waits)
  if (waits === SPARE_AFTER.waits) keepIdle(key, emptyCopy(order))
}

async function makeCopy(order: CopyOrder): Promise<LaidOut> {
  const laidOut = emptyCopy(order)
  try {
    await (isLarge(order.source) ? threaded.stage : stage)(laidOut)
    return laidOut
  } catch (error) {
    removeSoon(laidOut.root)
    throw error
  }
}

function emptyCopy({ source, parent, movesFor }: CopyOrder): LaidOut {
  const root = join(parent, `w${(serial++).toString(36)}`)
  return { root, source, stamps: Stamps.blank(source.entries), moves: movesFor(root) }
}

function keepIdle(key: string, laidOut: LaidOut): void {
  if (
    !isWorthKeeping(
      laidOut.source,
      idle.map((copy) => copy.laidOut.source),
    )
  ) {
    removeSoon(laidOut.root)
    return
  }
  const ready = threaded.stage(laidOut).then(
    () => true,
    () => false,
  )
  idle.push({ key, laidOut, ready })
}

function drop({ laidOut, ready }: Idle): void {
  void ready.then(() => removeSoon(laidOut.root))
}
