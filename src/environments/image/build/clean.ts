import { randomUUID } from 'node:crypto'
import { closeSync, lstatSync, renameSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { list, look, trace } from '../../../files/paths.ts'
import { removeTreeAsync } from '../../../files/remove-tree.ts'
import { sizeOnDisk } from '../../../files/size-on-disk.ts'
import { asImageRoot } from '../id-map.ts'
import { type CachePart, cacheFolder } from './cache.ts'
import { lockFolder } from './folder-lock.ts'
import { removeMapped } from './store.ts'

/** What `aec clean` did with one folder, or would do. */
export interface Cleaned {
  kind: 'run' | 'image' | 'verifier cache' | 'build log' | 'git source' | 'workspace' | 'leftover'
  path: string
  bytes: number
  /** Why it stays although it is old. Null if it goes. */
  kept: 'in use' | 'latest' | 'baseline' | 'paid' | 'unreadable' | null
}

export interface CleanOptions {
  /** What was last used after this time stays. */
  before: number
  dryRun: boolean
}

const ENTRY = /^(sha256.)?[0-9a-f]{32,64}$/
/** The other parts hold files of an image's users. */
const OUR_OWN: CachePart[] = ['git', 'clones', 'workspaces']
const LEFTOVER = /^\.(gone|fetch|draft)-/

/** Removes what no run has used lately. It leaves whatever a live run uses, and any folder that it does not know. */
export async function cleanCache({ before, dryRun }: CleanOptions): Promise<Cleaned[]> {
  const results: Cleaned[] = []
  const isOld = (folder: string): boolean => (look(folder)?.mtimeMs ?? Infinity) <= before
  const hasImage = (folder: string): boolean =>
    look(folder) !== undefined && !results.some(({ path, kept }) => !kept && trace(path).real === trace(folder).real)
  const clean = async (
    part: CachePart,
    kind: Cleaned['kind'],
    isUnused: (folder: string) => boolean,
  ): Promise<void> => {
    for (const entry of list(join(cacheFolder(), part))) {
      const path = join(cacheFolder(), part, entry.name)
      const isLeftover = LEFTOVER.test(entry.name)
      if (!entry.isDirectory() || !(isLeftover || (ENTRY.test(entry.name) && isUnused(path)))) continue
      results.push({
        kind: isLeftover ? 'leftover' : kind,
        path,
        ...(await remove(path, !OUR_OWN.includes(part), dryRun)),
      })
    }
  }
  await clean('images', 'image', isOld)
  await clean(
    'verifier-caches',
    'verifier cache',
    (folder) => !hasImage(join(cacheFolder(), 'images', basename(folder).slice(-64))),
  )
  await clean('recipes', 'build log', (folder) => {
    const link = join(folder, 'image')
    if (hasImage(link)) return false
    // The log of a build that failed stays until it is old. A build that was killed left its scratch folder.
    return look(link, lstatSync) !== undefined || look(join(folder, 'scratch')) !== undefined || isOld(folder)
  })
  for (const part of ['git', 'clones'] as const) await clean(part, 'git source', isOld)
  for (const part of ['workspaces', 'workspace-layers'] as const) await clean(part, 'workspace', isOld)
  return results
}

/** The folder first loses its name, so that no run finds a part of it. */
async function remove(folder: string, isMapped: boolean, dryRun: boolean): Promise<Pick<Cleaned, 'bytes' | 'kept'>> {
  const lock = await lockFolder(folder, 'alone-if-free')
  if (lock === null) return { bytes: 0, kept: 'in use' }
  try {
    const gone = dryRun ? folder : join(dirname(folder), `.gone-${randomUUID()}`)
    if (!dryRun) renameSync(folder, gone)
    const bytes = await sizeOnDisk(gone, isMapped ? asImageRoot : undefined)
    if (!dryRun) await (isMapped ? removeMapped(gone) : removeTreeAsync(gone))
    return { bytes, kept: null }
  } finally {
    closeSync(lock)
  }
}
