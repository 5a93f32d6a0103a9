import { lstatSync, mkdtempSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { create } from 'tar'
import { ConfigError } from '../../contracts/errors.ts'
import {
  isOutput,
  MAX_PACKAGE_BYTES,
  MAX_PACKAGE_ENTRIES,
  PACKAGE_INDEX,
  PACKAGE_RUN,
  PACKAGE_SCHEMA,
  type PackageEntry,
} from '../../contracts/run-package.ts'
import { digestFile } from '../../evidence/digest.ts'
import { RUN_FILES, readManifest, readTrials } from '../../evidence/run-folder.ts'
import { trialPath } from '../../evidence/trial-id.ts'
import { walk } from '../../evidence/walk.ts'

/** Writes one archive of a run, the same bytes each time. Gives the number of trials in it. */
export function exportPackage(run: string, out: string): number {
  const entries = listRun(run)
  const count = checkRecords(run, entries)
  const bytes = entries.reduce((sum, entry) => sum + (entry.kind === 'file' ? entry.bytes : 0), 0)
  if (bytes > MAX_PACKAGE_BYTES || entries.length > MAX_PACKAGE_ENTRIES)
    throw new ConfigError({ file: run, message: 'is too large for a package, which holds 64 GiB in 2,000,000 files' })
  const stage = mkdtempSync(join(tmpdir(), 'aec-export-'))
  const file = `${out}.partial`
  try {
    writeFileSync(join(stage, PACKAGE_INDEX), JSON.stringify({ schema: PACKAGE_SCHEMA, entries }))
    symlinkSync(run, join(stage, PACKAGE_RUN))
    const paths = [PACKAGE_INDEX, ...entries.map(({ path }) => `${PACKAGE_RUN}/${path}`)]
    // With a cache that keeps nothing, files that share an inode are each stored whole.
    const linkCache = Object.assign(new Map(), { get: () => undefined })
    const fixed = { portable: true, mtime: new Date(0), linkCache }
    create({ file, cwd: stage, sync: true, gzip: true, strict: true, noDirRecurse: true, ...fixed }, paths)
    renameSync(file, out)
  } finally {
    for (const path of [stage, file]) rmSync(path, { recursive: true, force: true })
  }
  return count
}

/** A run may share its folder with other files, which are left out. */
function listRun(run: string): PackageEntry[] {
  const entries: PackageEntry[] = []
  for (const { path, file, dirent } of walk(run, ({ path }) => !path.includes('/') && !RUN_FILES.includes(path))) {
    if (dirent.isFile()) entries.push({ path, kind: 'file', sha256: digestFile(file), bytes: lstatSync(file).size })
    else if (dirent.isSymbolicLink() && isOutput(path)) entries.push({ path, kind: 'link', target: readlinkSync(file) })
    else if (!dirent.isDirectory()) throw new ConfigError({ file, message: 'is not a plain file, so no run wrote it' })
    else if (isOutput(path)) entries.push({ path, kind: 'folder' })
  }
  return entries
}

/** A package would otherwise vouch for evidence that was changed before it was made. */
function checkRecords(run: string, entries: PackageEntry[]): number {
  const digests = new Map(entries.map((entry) => [entry.path, entry.kind === 'file' && entry.sha256]))
  const { suites, status } = readManifest(run)
  let count = 0
  for (const suite of suites) {
    for (const { id, record } of readTrials(run, suite)) {
      if (record) count++
      for (const { path, sha256 } of record?.artefacts ?? []) {
        const name = `${trialPath(id)}/${path}`
        // A kill can fall between shelving a verifier's logs and writing the next record.
        if (digests.get(name) === sha256 || (status === 'running' && path.startsWith('logs/verifier/'))) continue
        throw new ConfigError({
          file: join(run, name),
          message: "is missing, or differs from the digest in its trial's record",
        })
      }
    }
  }
  return count
}
