import { createHash } from 'node:crypto'
import { chmodSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import type { Output } from '../contracts/context.ts'
import type { Bind } from '../contracts/isolation.ts'
import { copyChunks } from '../files/chunks.ts'
import { shareThread } from '../files/share-thread.ts'
import { type Entry, isGarbled, walk } from '../files/walk.ts'
import { targetInside } from './links.ts'
import { undoUmask, unusualMode, usualMode } from './modes.ts'

const MAX_ENTRIES = 250_000
export const MAX_BYTES = 4 * 1024 ** 3
const MAX_PATH_BYTES = 768

/** What a workspace held, by path. A file's `file` is its copy. `mode` is set where it is not 644 or 755. */
export type Snapshot = Map<string, Output & { sha256?: string; mode?: number }>

/**
 * Copies a workspace that no process uses any more into a clean folder. Links that leave it, special files and
 * whatever passes the limits are left out, each with a reason. The copies have the usual modes until `applyModes`.
 */
export async function takeSnapshot(
  binds: [Bind, ...Bind[]],
  copy: string,
): Promise<{ entries: Snapshot; omitted: Map<string, string>; bytes: number }> {
  const [workspace] = binds
  const entries: Snapshot = new Map()
  const omitted = new Map<string, string>()
  mkdirSync(copy)
  if (!lstatSync(workspace.host, { throwIfNoEntry: false })?.isDirectory()) return { entries, omitted, bytes: 0 }
  chmodSync(workspace.host, 0o755)

  let bytes = 0
  let leftOut = 0
  const links = new Map<string, string>()
  const skip = (entry: Entry): boolean => {
    const reason = unusable(entry)
    if (reason) omitted.set(entry.path, reason)
    return reason !== null
  }
  for (const entry of walk(workspace.host, skip)) {
    const { path, file, dirent } = entry
    if (entries.size + links.size + omitted.size >= MAX_ENTRIES) {
      omitted.set(path, `the workspace has over ${MAX_ENTRIES} entries; this and all later ones are left out`)
      break
    }
    if (dirent.isSymbolicLink()) links.set(path, readlinkSync(file))
    else if (dirent.isDirectory()) {
      const { mode } = lstatSync(file)
      if (~mode & 0o500) chmodSync(file, 0o755)
      mkdirSync(join(copy, path), 0o755)
      undoUmask(join(copy, path), 0o755)
      entries.set(path, { kind: 'folder', mode: unusualMode(mode, true) })
    } else {
      const { size, mode } = lstatSync(file)
      if (bytes + size > MAX_BYTES) {
        omitted.set(path, 'the workspace holds over 4 GiB')
        leftOut += size
      } else {
        bytes += size
        if (!(mode & 0o400)) chmodSync(file, mode | 0o400)
        entries.set(path, {
          ...(await copyFile(file, join(copy, path), (mode & 0o100) !== 0)),
          mode: unusualMode(mode, false),
        })
      }
    }
    await shareThread()
  }
  const kept: Snapshot = new Map()
  for (const path of links.keys()) {
    const target = targetInside(path, { binds, entries, links })
    if (target === null) omitted.set(path, 'a link that leads nowhere, or out of the workspace')
    else {
      symlinkSync(target, join(copy, path))
      kept.set(path, { kind: 'link', target })
    }
    await shareThread()
  }
  // Only now, since `targetInside` takes an entry for the end of a chain.
  for (const [path, link] of kept) entries.set(path, link)
  return { entries, omitted, bytes: bytes + leftOut }
}

/** Comes last, since a folder may lose its write bit. */
export function applyModes(copy: string, entries: Snapshot): void {
  for (const [path, { mode }] of entries) if (mode) chmodSync(join(copy, path), mode)
}

function unusable(entry: Entry): string | null {
  const { path, dirent } = entry
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `its path is over ${MAX_PATH_BYTES} bytes long`
  if (isGarbled(entry)) return 'its name is not UTF-8'
  return dirent.isFile() || dirent.isDirectory() || dirent.isSymbolicLink() ? null : 'not a regular file'
}

async function copyFile(source: string, file: string, executable: boolean): Promise<Output & { sha256: string }> {
  const sum = createHash('sha256')
  for (const chunk of copyChunks(source, file, usualMode(executable))) {
    sum.update(chunk)
    await shareThread()
  }
  undoUmask(file, usualMode(executable))
  return { kind: 'file', file, executable, sha256: sum.digest('hex') }
}
