import { renameSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { RunManifest } from '../contracts/manifest.ts'
import type { Cleaned, CleanOptions } from '../environments/image/build/clean.ts'
import { holdsRun } from '../evidence/recognise-run.ts'
import { LEDGER_FILE, PASSING_FILES, readManifest, runsFolder } from '../evidence/run-folder.ts'
import { list, look, trace } from '../files/paths.ts'
import { removeTreeAsync } from '../files/remove-tree.ts'
import { sizeOnDisk } from '../files/size-on-disk.ts'
import { isLive, lockRun } from './lock.ts'

const GONE = '.gone-'

/** Removes the project's old runs, checks and passing files. A run that was sent elsewhere with `--out` is the user's own. */
export async function cleanRuns(root: string, options: CleanOptions & { paid: boolean }): Promise<Cleaned[]> {
  const runs = runsFolder(root)
  const latest = trace(join(runs, 'latest')).real
  const baselines = new Set<string>()
  const results: Cleaned[] = []
  for (const { path, time } of newestFirst([runs, join(dirname(runs), 'checks')])) {
    const isLeftover = basename(path).startsWith(GONE)
    if (!isLeftover && !holdsRun(path)) continue
    const manifest = isLeftover ? null : manifestOf(path)
    // Only the last run to record a baseline is the evidence for it.
    const recorded = baselinesOf(manifest).filter((file) => !baselines.has(file))
    for (const file of recorded) baselines.add(file)
    if (!isLeftover && time > options.before) continue

    let kept: Cleaned['kept'] = null
    if (isLeftover) kept = null
    else if (await isLive(path)) kept = 'in use'
    else if (trace(path).real === latest) kept = 'latest'
    else if (!manifest) kept = 'unreadable'
    else if (recorded.length > 0) kept = 'baseline'
    else if (!options.paid && (mayHaveSpent(manifest) || look(join(path, LEDGER_FILE)))) kept = 'paid'
    results.push({ kind: isLeftover ? 'leftover' : 'run', path, bytes: await sizeOnDisk(path), kept })
    if (kept === null && !options.dryRun) await (isLeftover ? removeTreeAsync(path) : removeRun(path))
  }
  return [...results, ...(await cleanPassingFiles(root, options))]
}

/** They do not say which run needs them, so all stay while any run is live. */
async function cleanPassingFiles(root: string, { before, dryRun }: CleanOptions): Promise<Cleaned[]> {
  const paths = (folder: string): string[] => list(folder).map(({ name }) => join(folder, name))
  const isInUse = (await Promise.all(paths(runsFolder(root)).map(isLive))).includes(true)
  const results: Cleaned[] = []
  for (const path of Object.values(PASSING_FILES).flatMap((folder) => paths(join(root, folder)))) {
    const file = look(path)
    if (!file?.isFile() || file.mtimeMs > before) continue
    results.push({ kind: 'leftover', path, bytes: file.size, kept: isInUse ? 'in use' : null })
    if (!isInUse && !dryRun) rmSync(path, { force: true })
  }
  return results
}

function newestFirst(folders: string[]): { path: string; time: number }[] {
  return folders
    .flatMap((folder) => list(folder).flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : [])))
    .map((path) => ({ path, time: look(join(path, 'manifest.json'))?.mtimeMs ?? 0 }))
    .sort((a, b) => b.time - a.time)
}

function manifestOf(run: string): RunManifest | null {
  try {
    return readManifest(run)
  } catch {
    // Damaged, or written by a later release.
    return null
  }
}

function baselinesOf(manifest: RunManifest | null): string[] {
  return (manifest?.suites ?? []).flatMap(({ gate }) => (gate?.update?.refusal === null && gate.own?.file) || [])
}

/** An agent with no model, no secret and no network has nothing to spend with. */
function mayHaveSpent({ suites }: RunManifest): boolean {
  return suites.some(({ config }) =>
    Object.values(config.agents ?? {}).some(
      ({ harness, model, secrets, network }) =>
        harness !== 'oracle' && Boolean(model || secrets?.length || network?.length),
    ),
  )
}

/** The claim stops a resume from starting meanwhile, and the rename leaves no part of a run under its name. */
async function removeRun(folder: string): Promise<void> {
  const claim = await lockRun(folder)
  const gone = join(dirname(folder), GONE + basename(folder))
  renameSync(folder, gone)
  claim.close()
  await removeTreeAsync(gone)
}
