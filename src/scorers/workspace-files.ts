import { lstatSync, readFileSync, readlinkSync } from 'node:fs'
import { posix } from 'node:path'
import type { WorkspaceFiles } from '../contracts/scorer.ts'
import { isWithin, list, look } from '../files/paths.ts'

const MAX_LINKS = 40
const MAX_FILE_BYTES = 64 * 2 ** 20

export interface WorkspaceView {
  /** The host folder that holds the files. Empty if there are none. */
  host: string
  /** Where the agent saw them. */
  at: string
}

/** No program of the agent's may be at work in the folder. */
export function workspaceFiles(view: WorkspaceView): WorkspaceFiles {
  const bytes = (path: string): Buffer | null => {
    const file = hostPathOf(view, path)
    const stats = file ? look(file) : undefined
    if (!file || !stats?.isFile()) return null
    if (stats.size > MAX_FILE_BYTES) throw new Error(`${path} is over ${MAX_FILE_BYTES / 2 ** 20} MiB`)
    return readFileSync(file)
  }
  const filesIn = (folder: string, host: string): string[] =>
    list(host).flatMap((entry) => {
      const path = posix.join(folder, entry.name)
      return entry.isDirectory() ? filesIn(path, `${host}/${entry.name}`) : path
    })
  return {
    bytes,
    read(path) {
      const found = bytes(path)
      return found && new TextDecoder().decode(found)
    },
    exists: (path) => hostPathOf(view, path) !== null,
    list(folder = '.') {
      const host = hostPathOf(view, folder)
      return host ? filesIn(posix.relative(view.at, posix.resolve(view.at, folder)), host).sort() : []
    },
  }
}

/** Follows a path as the agent's programs would have. Null if it ends outside the workspace, or at nothing. */
function hostPathOf({ host, at }: WorkspaceView, path: string): string | null {
  if (!host) return null
  const onHost = (seen: string): string => posix.join(host, posix.relative(at, seen))
  const ahead = path.split('/')
  let here = path.startsWith('/') ? '/' : at
  for (let links = 0; ahead.length > 0; ) {
    const next = posix.join(here, ahead.shift() as string)
    // A path may pass through the folders above the workspace, which are never looked at.
    const stats = isWithin(at, next) ? null : isWithin(next, at) && look(onHost(next), lstatSync)
    if (stats !== null && !stats) return null
    if (stats?.isSymbolicLink()) {
      if (++links > MAX_LINKS) return null
      const target = readlinkSync(onHost(next))
      ahead.unshift(...target.split('/'))
      if (target.startsWith('/')) here = '/'
    } else here = next
  }
  return isWithin(here, at) ? onHost(here) : null
}
