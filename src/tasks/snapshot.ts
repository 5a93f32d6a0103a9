import { createHash } from 'node:crypto'
import { chmodSync, lstatSync, mkdirSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import type { Output } from '../contracts/context.ts'
import type { Bind } from '../contracts/isolation.ts'
import { shareThread } from '../contracts/turns.ts'
import { copyChunks } from '../evidence/chunks.ts'
import { type Entry, isGarbled, walk } from '../evidence/walk.ts'

const MAX_ENTRIES = 250_000
const MAX_BYTES = 4 * 1024 ** 3
const MAX_PATH_BYTES = 768

/** What a workspace held, by path. A file's `file` is its copy. */
export type Snapshot = Map<string, Output & { sha256?: string }>

/**
 * Copies a workspace that no process uses any more into a clean folder. Links that leave it, special files and
 * whatever passes the limits are left out, each with a reason.
 */
export async function takeSnapshot(
  workspace: Bind,
  copy: string,
): Promise<{ entries: Snapshot; omitted: Map<string, string> }> {
  const entries: Snapshot = new Map()
  const omitted = new Map<string, string>()
  mkdirSync(copy)
  if (!lstatSync(workspace.host, { throwIfNoEntry: false })?.isDirectory()) return { entries, omitted }
  chmodSync(workspace.host, 0o755)

  let bytes = 0
  const links: Entry[] = []
  const skip = (entry: Entry): boolean => {
    const reason = unusable(entry)
    if (reason) omitted.set(entry.path, reason)
    return reason !== null
  }
  for (const entry of walk(workspace.host, skip)) {
    const { path, file, dirent } = entry
    if (entries.size + links.length + omitted.size >= MAX_ENTRIES) {
      omitted.set(path, `the workspace has over ${MAX_ENTRIES} entries; this and all later ones are left out`)
      break
    }
    if (dirent.isSymbolicLink()) links.push(entry)
    else if (dirent.isDirectory()) {
      chmodSync(file, 0o755)
      mkdirSync(join(copy, path))
      entries.set(path, { kind: 'folder' })
    } else {
      const { size, mode } = lstatSync(file)
      if (bytes + size > MAX_BYTES) omitted.set(path, 'the workspace holds over 4 GiB')
      else {
        bytes += size
        if (!(mode & 0o400)) chmodSync(file, mode | 0o400)
        entries.set(path, await copyFile(file, join(copy, path), (mode & 0o100) !== 0))
      }
    }
    await shareThread()
  }
  for (const link of links) {
    const target = targetInside(link, workspace, entries)
    if (target === null) omitted.set(link.path, 'a link that leads nowhere, or out of the workspace')
    else {
      symlinkSync(target, join(copy, link.path))
      entries.set(link.path, { kind: 'link', target })
    }
  }
  return { entries, omitted }
}

function unusable(entry: Entry): string | null {
  const { path, dirent } = entry
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `its path is over ${MAX_PATH_BYTES} bytes long`
  if (isGarbled(entry)) return 'its name is not UTF-8'
  return dirent.isFile() || dirent.isDirectory() || dirent.isSymbolicLink() ? null : 'not a regular file'
}

async function copyFile(source: string, file: string, executable: boolean): Promise<Output & { sha256: string }> {
  const sum = createHash('sha256')
  for (const chunk of copyChunks(source, file, executable ? 0o755 : 0o644)) {
    sum.update(chunk)
    await shareThread()
  }
  return { kind: 'file', file, executable, sha256: sum.digest('hex') }
}

/** The link's final target, relative to the link, if that lies in the workspace and was copied. */
function targetInside({ file }: Entry, { host, at = host }: Bind, copied: Snapshot): string | null {
  const written = readlinkSync(file)
  const onHost = `${written}/`.startsWith(`${at}/`) ? host + written.slice(at.length) : resolve(dirname(file), written)
  try {
    const real = realpathSync(onHost)
    const path = relative(realpathSync(host), real)
    return path === '' || copied.has(path) ? relative(realpathSync(dirname(file)), real) || '.' : null
  } catch {
    return null
  }
}
