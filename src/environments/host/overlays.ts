import { join } from 'node:path'
import type { Source } from '../../contracts/environment.ts'
import { offThread } from '../../files/off-thread.ts'
import { MAX_OVERLAY_PATH, overlayIn } from '../../files/overlay.ts'
import { removeTreeAsync } from '../../files/remove-tree.ts'
import { removeSoon } from '../launcher/client.ts'
import { scratchRoot } from '../scratch.ts'
import type { Copy, LaidOut } from './copies.ts'
import { isWorthKeeping } from './spare-room.ts'

/** One copy of a source, which lies below all of its overlays and never changes. */
interface LowerLayer {
  source: Source
  laidOut: Promise<LaidOut>
  users: number
}

const mounts = offThread<typeof import('../../files/overlay.ts')>('files/overlay.ts')
const layers = new Map<string, LowerLayer>()
/** The folder of each overlay that is in use, by the path at which it is mounted. */
const inUse = new Map<string, string>()
let areFaithful: Promise<boolean> | undefined
let serial = 0

/** In a user namespace the kernel forbids the options that make an overlay faithful, so ordinary users get copies. */
export async function canOverlay({ longestPath }: Source): Promise<boolean> {
  if (process.platform !== 'linux' || process.getuid?.() !== 0 || longestPath > MAX_OVERLAY_PATH) return false
  areFaithful ??= mounts.overlaysAreFaithful(join(scratchRoot(), 'overlay-probe'))
  return areFaithful
}

export async function takeOverlay(source: Source, makeLower: () => Promise<LaidOut>): Promise<Copy> {
  const layer = layers.get(source.tree.id) ?? { source, laidOut: makeLower(), users: 0 }
  layers.set(source.tree.id, layer)
  layer.users++
  const folder = join(scratchRoot(), `o${(serial++).toString(36)}`)
  const { merged: root, upper } = overlayIn(folder)
  const giveBack = (): void => {
    inUse.delete(root)
    const waiting = [...layers.values()].filter(({ users }) => users === 0).map((unused) => unused.source)
    if (--layer.users === 0 && !isWorthKeeping(source, waiting)) drop(layer)
    // Whatever this leaves goes with the scratch root.
    mounts.unmountOverlays([folder]).then(
      () => removeSoon(folder),
      () => {},
    )
  }
  try {
    const lower = await layer.laidOut
    await mounts.mountOverlay(lower.root, folder)
    inUse.set(root, folder)
    return { ...lower, root, upper, giveBack }
  } catch (error) {
    if (--layer.users === 0) drop(layer)
    throw error
  }
}

/** Frees the room that a trial's folder takes. An overlay is unmounted first, since removing files through it needs room. */
export async function discardFolder(root: string): Promise<void> {
  const overlay = inUse.get(root)
  if (overlay) await mounts.unmountOverlays([overlay])
  await removeTreeAsync(overlay ?? root)
}

export function dropUnusedLayers(): void {
  for (const layer of layers.values()) if (layer.users === 0) drop(layer)
}

function drop({ source, laidOut }: LowerLayer): void {
  layers.delete(source.tree.id)
  laidOut.then(
    ({ root }) => removeSoon(root),
    () => {},
  )
}
