import { lstatSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import {
  MAX_PACKAGE_BYTES,
  MAX_PACKAGE_ENTRIES,
  PACKAGE_INDEX,
  PACKAGE_RUN,
  PACKAGE_SCHEMA,
  type PackageEntry,
} from '../../contracts/run-package.ts'
import { RUN_FILES, readManifest, readTrials } from '../../evidence/run-folder.ts'
import { isOutput, trialPath } from '../../evidence/trial-id.ts'
import { readChunks } from '../../files/chunks.ts'
import { digestFile } from '../../files/digest.ts'
import { walk } from '../../files/walk.ts'
import { ConfigError } from '../../input/errors.ts'
import { type Member, writeArchive } from './archive.ts'

/** What a run holds, by path, and which of its files are executable. */
interface Listing {
  entries: Map<string, PackageEntry>
  executables: Set<string>
}

/** Writes one archive of a run, the same bytes each time. Gives the number of trials in it. */
export async function exportPackage(run: string, out: string): Promise<number> {
  const listing = listRun(run)
  const count = checkRecords(run, listing)
  await writeArchive(out, membersOf(run, listing))
  return count
}

/** A run may share its folder with other files, which are left out. */
function listRun(run: string): Listing {
  const { entries, executables }: Listing = { entries: new Map(), executables: new Set() }
  let total = 0
  for (const { path, file, dirent } of walk(run, ({ path }) => !path.includes('/') && !RUN_FILES.includes(path))) {
    if (dirent.isFile()) {
      const { size, mode } = lstatSync(file)
      entries.set(path, { path, kind: 'file', sha256: digestFile(file), bytes: size })
      if (mode & 0o100) executables.add(path)
      total += size
    } else if (dirent.isSymbolicLink() && isOutput(path)) {
      entries.set(path, { path, kind: 'link', target: readlinkSync(file) })
    } else if (!dirent.isDirectory())
      throw new ConfigError({ file, message: 'is not a plain file, so no run wrote it' })
    else if (isOutput(path)) entries.set(path, { path, kind: 'folder' })
    if (total > MAX_PACKAGE_BYTES || entries.size > MAX_PACKAGE_ENTRIES)
      throw new ConfigError({ file: run, message: 'is too large for a package, which holds 64 GiB in 2,000,000 files' })
  }
  return { entries, executables }
}

/** A package would otherwise vouch for evidence that was changed before it was made. */
function checkRecords(run: string, { entries }: Listing): number {
  const { suites, status } = readManifest(run)
  let count = 0
  for (const suite of suites) {
    for (const { id, record } of readTrials(run, suite)) {
      if (record) count++
      for (const { path, sha256 } of record?.artefacts ?? []) {
        const name = `${trialPath(id)}/${path}`
        const entry = entries.get(name)
        if (entry?.kind === 'file' && entry.sha256 === sha256) continue
        // A kill can fall between shelving a verifier's logs and writing the next record.
        if (status === 'running' && path.startsWith('logs/verifier')) continue
        throw new ConfigError({
          file: join(run, name),
          message: "is missing, or differs from the digest in its trial's record",
        })
      }
    }
  }
  return count
}

function* membersOf(run: string, { entries, executables }: Listing): Generator<Member> {
  let size = 0
  for (const piece of indexOf(entries.values())) size += piece.length
  yield { path: PACKAGE_INDEX, type: 'File', mode: 0o644, size, content: indexOf(entries.values()) }
  for (const entry of entries.values()) {
    const empty = { path: `${PACKAGE_RUN}/${entry.path}`, mode: 0o755, size: 0, content: [] }
    if (entry.kind === 'folder') yield { ...empty, type: 'Directory' }
    else if (entry.kind === 'link') yield { ...empty, type: 'SymbolicLink', linkpath: entry.target }
    else {
      const mode = executables.has(entry.path) ? 0o755 : 0o644
      yield { path: empty.path, type: 'File', mode, size: entry.bytes, content: readChunks(`${run}/${entry.path}`) }
    }
  }
}

/** The index as JSON, in pieces, since that of a large run would double the memory. */
function* indexOf(entries: Iterable<PackageEntry>): Generator<Buffer> {
  yield Buffer.from(`{"schema":"${PACKAGE_SCHEMA}","entries":[`)
  let comma = ''
  for (const entry of entries) {
    yield Buffer.from(comma + JSON.stringify(entry))
    comma = ','
  }
  yield Buffer.from(']}')
}
