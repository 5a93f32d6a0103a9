import { createHash } from 'node:crypto'
import { mkdirSync, rmSync } from 'node:fs'
import { below, onDisk, toText } from '../../files/byte-paths.ts'
import { copyFile, readChunks } from '../../files/chunks.ts'
import type { TreeEntry } from '../../files/tree/entry.ts'
import type { KeptFiles } from '../kept-files.ts'
import type { Redactor } from '../redactor.ts'
import { keepDiff } from './changes-diff.ts'
import { addToPack, PACK_FILE, type Saved } from './contents.ts'
import { keepOutput } from './output.ts'
import type { ChangedWork } from './work.ts'

const GIB = 1024 ** 3
/** Changed files past this are not read. The verifier still sees them. */
const MAX_READ_BYTES = 8 * GIB
const MAX_PACKED_BYTES = 2 * GIB

export interface SavedWork {
  /** By SHA-256, for all contents that the staged files do not have. */
  contents: Record<string, Saved>
  /** Why the trial's folder is not enough to rebuild the work, if so. */
  obstacle: string | null
}

/** Gives changed files their `sha256`, smallest first, and says which of them hold a secret. */
export function hashChanges(root: string, entries: TreeEntry[], redactor: Redactor): Set<string> {
  const withSecret = new Set<string>()
  let room = MAX_READ_BYTES
  for (const entry of entries.filter(({ kind }) => kind === 'file').sort((a, b) => (a.size ?? 0) - (b.size ?? 0))) {
    room -= entry.size ?? 0
    if (room < 0) break
    const [exact, redacted] = [createHash('sha256'), createHash('sha256')]
    let tail: Buffer = Buffer.alloc(0)
    for (const chunk of readChunks(onDisk(below(root, entry.path)))) {
      exact.update(chunk)
      if (redactor.isEmpty) continue
      const [safe, rest] = redactor.split(Buffer.concat([tail, chunk]), false)
      redacted.update(safe)
      tail = rest
    }
    entry.sha256 = exact.digest('hex')
    if (!redactor.isEmpty && redacted.update(redactor.split(tail, true)[0]).digest('hex') !== entry.sha256)
      withSecret.add(entry.sha256)
  }
  return withSecret
}

/**
 * Keeps the work as evidence, and saves every changed file somewhere, so that a verifier can be run on it again.
 * What must not or cannot go into the trial's folder is saved in `privateFolder`, for this attempt only.
 */
export function saveWork(
  work: ChangedWork,
  kept: KeptFiles,
  options: { first: string | null; withSecret: Set<string>; isStaged(sha256: string): boolean; privateFolder: string },
): SavedWork {
  const { withSecret, isStaged, privateFolder } = options
  const contents: Record<string, Saved> = {}
  for (const [sha256, file] of keepOutput(work, options.first, kept)) if (!isStaged(sha256)) contents[sha256] = { file }
  keepDiff(work, kept)

  const missing = work.changed.filter(({ sha256 }) => sha256 && !contents[sha256] && !isStaged(sha256))
  const obstacle = obstacleIn(work, missing, withSecret, kept.redactor)
  for (const entry of missing) {
    const sha256 = entry.sha256 as string
    const file = onDisk(below(work.root, entry.path))
    const saved =
      contents[sha256] ??
      (obstacle ? copyAside(file, privateFolder, sha256) : addToPack(kept.open('work', PACK_FILE, true), file))
    if (saved) contents[sha256] = saved
    else entry.sha256 = undefined
  }
  kept.finish(PACK_FILE)
  return { contents, obstacle }
}

function obstacleIn(
  work: ChangedWork,
  missing: TreeEntry[],
  withSecret: Set<string>,
  redactor: Redactor,
): string | null {
  if (work.changed.some(({ unread }) => unread)) return 'a folder of it could not be read'
  const isUnread = work.changed.some(({ kind, sha256 }) => kind === 'file' && !sha256)
  if (isUnread || missing.reduce((sum, { size = 0 }) => sum + size, 0) > MAX_PACKED_BYTES)
    return `it has over ${MAX_PACKED_BYTES / GIB} GiB of changes beside its output`
  const namesSecret = ({ path, target = '' }: TreeEntry): boolean => redactor.finds(toText(`${path}\0${target}`))
  const holdsSecret = missing.some(({ sha256 = '' }) => withSecret.has(sha256))
  return holdsSecret || work.changed.some(namesSecret) ? 'it holds a secret' : null
}

/** Null on a full disk: a second run of the verifier then finds the file as the first left it. */
function copyAside(file: string | Buffer, folder: string, name: string): Saved | null {
  const copy = `${folder}/${name}`
  try {
    mkdirSync(folder, { recursive: true })
    copyFile(file, copy, 0o600)
    return { file: copy }
  } catch {
    rmSync(copy, { force: true })
    return null
  }
}
