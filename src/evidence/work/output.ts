import { isUtf8 } from 'node:buffer'
import { posix } from 'node:path'
import { below, onDisk, parentOf, toText } from '../../files/byte-paths.ts'
import type { TreeEntry } from '../../files/tree/entry.ts'
import type { KeptFiles } from '../kept-files.ts'
import { inFairOrder } from './fair-order.ts'
import { ARTIFACTS, type ChangedWork, WORKSPACE } from './work.ts'

/** With the path of a run in front, a longer one might not open. */
const MAX_PATH_BYTES = 768
/** A shell's prompt or an editor runs git wherever it finds one, and git would obey the agent's settings. */
const GIT_FOLDER = /\/\.git(\/|$)/i

/**
 * Keeps what the agent made or changed as plain files that people can open: the workspace's in `output/`, and those of
 * `/logs/artifacts` in `artifacts/`. Gives the path of each file that was kept exactly, by its SHA-256.
 */
export function keepOutput(work: ChangedWork, first: string | null, kept: KeptFiles): Map<string, string> {
  const parents = new Set(work.changed.map(({ path }) => parentOf(path)))
  const isShown = (entry: TreeEntry): boolean => {
    const staged = work.staged(entry.path)
    if (entry.kind === 'file') return entry.sha256 !== staged?.sha256 || entry.mode !== staged?.mode
    if (entry.kind === 'link') return entry.target !== staged?.target
    return entry.kind === 'folder' && staged?.kind !== 'folder' && !parents.has(entry.path)
  }
  const shown = work.changed.filter(
    (entry) => placeOf(entry.path) !== null && !GIT_FOLDER.test(entry.path) && isShown(entry),
  )
  const exact = new Map<string, string>()
  const ordered = [
    ...shown.filter(({ path }) => path === first),
    ...inFairOrder(shown.filter(({ path }) => path !== first)),
  ]
  for (const { path, kind, mode, sha256 } of ordered) {
    const place = placeOf(path) as string
    if (path.length > MAX_PATH_BYTES || !isUtf8(Buffer.from(path, 'latin1')))
      kept.cut(place, 'not kept: its name is too long or not UTF-8')
    else if (kind === 'file') {
      const artefact = kept.copy('output', place, onDisk(below(work.root, path)), (mode & 0o100) !== 0)
      if (artefact && artefact.sha256 === sha256) exact.set(artefact.sha256, artefact.path)
    } else if (!place.startsWith('output/')) continue
    else if (kind === 'folder') kept.folder(place)
    else {
      // Tools that copy a run follow links, so a kept link goes straight to its end, and only within the output.
      const end = placeOf(work.linkEnds.get(path) ?? '')
      if (end?.startsWith('output/')) kept.link(place, posix.relative(`/${posix.dirname(place)}`, `/${end}`) || '.')
    }
  }
  return exact
}

function placeOf(path: string): string | null {
  if (path.startsWith(`${WORKSPACE}/`)) return `output${toText(path.slice(WORKSPACE.length))}`
  return path.startsWith(`${ARTIFACTS}/`) ? toText(path) : null
}
