import { closeSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { list } from '../../files/paths.ts'
import { removeTreeAsync } from '../../files/remove-tree.ts'
import { type CachePart, cachePart, putInPlace } from '../image/build/cache.ts'
import { lockFolder, useFolder } from '../image/build/folder-lock.ts'
import { removeMapped } from '../image/build/store.ts'

/**
 * An entry of the cache, which `aec clean` leaves alone while this process lives. If there is none, `fill` fills the
 * empty folder `made`, and may use the rest of `draft`. Runs side by side take turns, so only the first does that.
 * Of a draft that fails, the plain files at its top stay, such as a log.
 */
export async function cachedFolder(
  part: CachePart,
  key: string,
  fill: (made: string, draft: string) => Promise<void>,
  signal?: AbortSignal,
): Promise<string> {
  const cache = await cachePart(part)
  const [entry, draft] = [join(cache, key), join(cache, `.draft-${key}`)]
  const remove = part === 'workspace-layers' ? removeMapped : removeTreeAsync
  const removeFolders = async (): Promise<void> => {
    for (const inner of list(draft)) if (inner.isDirectory()) await remove(join(draft, inner.name))
  }
  while (!(await useFolder(entry))) {
    await mkdir(draft, { recursive: true })
    const lock = await lockFolder(draft, 'alone', signal)
    if (lock === null) continue
    try {
      if (list(entry).length === 0) {
        // A run that was killed left them.
        await removeFolders()
        await mkdir(join(draft, 'made'))
        await fill(join(draft, 'made'), draft)
        await putInPlace(join(draft, 'made'), entry)
      }
      await remove(draft)
    } finally {
      await removeFolders().finally(() => closeSync(lock))
    }
  }
  return entry
}
