import { cpSync, existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { Frozen } from '../contracts/task.ts'
import { shareThread } from '../contracts/turns.ts'
import { digestOf } from '../evidence/digest.ts'
import type { Package } from './package.ts'
import { settleOutput } from './settle.ts'
import { type Snapshot, takeSnapshot } from './snapshot.ts'
import { stageWorkspace, type Workspace } from './workspace.ts'

export interface FrozenWorkspace {
  /** A clean copy, which the agent never touched. */
  folder: string
  outputFault?: string
}

/** Copies the workspace for the verifier, and keeps what the agent made or changed. */
export async function freezeWorkspace(
  pack: Package,
  workspace: Workspace,
  finalText: string | null,
  { scratch, evidence }: Context,
): Promise<Frozen<FrozenWorkspace>> {
  const folder = join(scratch, 'frozen')
  const { entries, omitted } = await takeSnapshot(workspace.bind, folder)
  for (const [path, reason] of omitted) evidence.cut(`output/${path}`, `left out: ${reason}`)
  settleOutput(pack, folder, entries, finalText, evidence)

  const { changed, deleted, digest } = compare(workspace, entries)
  const answer = changed.get(pack.output)
  const oversized = answer !== undefined && !evidence.output(pack.output, answer)
  for (const [path, entry] of changed) {
    if (path !== pack.output) evidence.output(path, entry)
    await shareThread()
  }
  const fault = oversized ? 'too large to keep whole' : omitted.get(pack.output)
  return { state: { folder, outputFault: fault && `${pack.output}: ${fault}` }, digest, deleted, termination: null }
}

/** Rebuilds a frozen workspace from a trial's folder. Redaction or a cut changes its digest, and then this gives null. */
export async function thawWorkspace(
  pack: Package,
  record: TrialRecord,
  trialFolder: string,
  context: Context,
): Promise<Frozen<FrozenWorkspace> | null> {
  const workspace = stageWorkspace(pack, context, 'thawed')
  const { host } = workspace.bind
  for (const path of record.frozen?.deleted ?? []) {
    if (!workspace.staged.has(path)) continue
    rmSync(join(host, path))
    // A folder that the agent left empty comes back with the output.
    for (
      let folder = dirname(join(host, path));
      folder !== host && readdirSync(folder).length === 0;
      folder = dirname(folder)
    )
      rmdirSync(folder)
  }
  const output = join(trialFolder, 'output')
  const folder = join(context.scratch, 'rebuilt')
  try {
    if (existsSync(output)) cpSync(output, host, { recursive: true, verbatimSymlinks: true })
  } catch {
    return null
  }
  const { deleted, digest } = compare(workspace, (await takeSnapshot(workspace.bind, folder)).entries)
  return digest === record.frozen?.digest ? { state: { folder }, digest, deleted, termination: null } : null
}

function compare({ staged }: Workspace, entries: Snapshot): { changed: Snapshot; deleted: string[]; digest: string } {
  const parents = new Set([...entries.keys()].map((path) => path.slice(0, Math.max(0, path.lastIndexOf('/')))))
  const changed: Snapshot = new Map()
  const listing: Record<string, unknown> = Object.create(null)
  for (const [path, entry] of entries) {
    if (entry.kind === 'folder' ? parents.has(path) : entry.kind === 'file' && isAsStaged(entry, staged.get(path)))
      continue
    changed.set(path, entry)
    listing[path] = { ...entry, file: undefined }
  }
  const deleted = [...staged.keys()].filter((path) => entries.get(path)?.kind !== 'file').sort()
  return { changed, deleted, digest: digestOf([listing, deleted]) }
}

function isAsStaged(
  file: { sha256?: string; executable: boolean },
  staged?: { sha256: string; executable: boolean },
): boolean {
  return file.sha256 === staged?.sha256 && file.executable === staged?.executable
}
