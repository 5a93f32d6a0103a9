// Runs off the main thread.
import { unlinkSync } from 'node:fs'
import { below, namesIn, onDisk, statsOf, targetOf, toBytes } from '../../../files/byte-paths.ts'
import { isWithin, placesOnTheWay } from '../../../files/paths.ts'
import { removeTree } from '../../../files/remove-tree.ts'

/** Deeper paths could not be checked. */
const MAX_PATH_BYTES = 3700

/** Leaves only files, folders and the links that stay within it, in a copy that no program can reach any more. */
export function cleanCopy(folder: string): void {
  const root = toBytes(folder)
  const linkAt = (place: string): string | null =>
    isWithin(place, root) && place.length < MAX_PATH_BYTES && isLink(place) ? targetOf(place) : null
  const leadsOut = (link: string, top: string): boolean =>
    targetOf(link).startsWith('/') ||
    placesOnTheWay(link, linkAt)
      .slice(link.split('/').length)
      .some((place) => !isWithin(place, top))
  const doomed: string[] = []
  let isTooDeep = false
  const visit = (path: string, top: string): void => {
    isTooDeep ||= path.length >= MAX_PATH_BYTES
    const stats = isTooDeep ? undefined : statsOf(path)
    if (stats?.isDirectory()) for (const name of namesIn(path)) visit(below(path, name), top)
    else if (stats?.isSymbolicLink() ? leadsOut(path, top) : stats && !stats.isFile()) doomed.push(path)
  }
  for (const name of namesIn(root)) visit(below(root, name), below(root, name))
  if (isTooDeep) removeTree(folder)
  else for (const path of doomed) unlinkSync(onDisk(path))
}

function isLink(path: string): boolean {
  try {
    return statsOf(path)?.isSymbolicLink() === true
  } catch {
    // A file lies on the way to it.
    return false
  }
}
