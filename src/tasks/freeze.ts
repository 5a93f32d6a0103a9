import { cpSync, existsSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { TrialRecord } from '../contracts/record.ts'
import type { Frozen } from '../contracts/task.ts'
import { digestOf } from '../files/digest.ts'
import { ancestors } from '../files/paths.ts'
import { removeTreeAsync } from '../files/remove-tree.ts'
import { shareThread } from '../files/share-thread.ts'
import { isObject, parseJson } from '../input/json.ts'
import { unusualMode } from './modes.ts'
import type { Package } from './package.ts'
import { settleOutput } from './settle.ts'
import { applyModes, type Snapshot, takeSnapshot } from './snapshot.ts'
import { stageWorkspace, type Workspace, workspaceBinds } from './workspace.ts'

/** Kept files have the usual modes, so that a run's folder is safe to share and to remove. This log has the others. */
const MODES_LOG = 'modes.json'
/** Past this, the agent's own folder is removed at once, so that it cannot crowd the verifier off the disk. */
const CROWDING_BYTES = 256 * 1024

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
  const { bind, outside } = workspace
  const { entries, omitted, bytes } = await takeSnapshot([bind, ...outside], folder).catch(async (error: unknown) => {
    // On a full disk, the copy must not count as the agent's.
    await removeTreeAsync(folder)
    throw error
  })
  const stagedBytes = [...pack.staged.values()].reduce((sum, { size }) => sum + size, 0)
  if (bytes - stagedBytes > CROWDING_BYTES) await removeTreeAsync(bind.host)
  for (const [path, reason] of omitted) evidence.cut(`output/${path}`, `left out: ${reason}`)
  settleOutput(pack, folder, entries, finalText, evidence)

  const { changed, deleted, digest } = compare(workspace, entries)
  const answer = changed.get(pack.output)
  const oversized = answer !== undefined && !evidence.output(pack.output, answer)
  for (const [path, entry] of changed) {
    if (path !== pack.output) evidence.output(path, entry)
    await shareThread()
  }
  const modes = [...changed].flatMap(([path, { mode }]) => (mode ? [[path, mode.toString(8)]] : []))
  if (modes.length > 0) evidence.log(MODES_LOG).write(`${JSON.stringify(Object.fromEntries(modes))}\n`)
  seal(pack, folder, changed)
  const fault = oversized ? 'too large to keep whole' : omitted.get(pack.output)
  return {
    state: { folder, outputFault: fault && `${pack.output}: ${fault}` },
    digest,
    deleted,
    termination: null,
  }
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
    for (const folder of ancestors(dirname(path))) {
      if (folder === '.' || readdirSync(join(host, folder)).length > 0) break
      rmdirSync(join(host, folder))
    }
  }
  const output = join(trialFolder, 'output')
  const folder = join(context.scratch, 'rebuilt')
  try {
    if (existsSync(output)) cpSync(output, host, { recursive: true, verbatimSymlinks: true })
  } catch {
    return null
  }
  const { entries } = await takeSnapshot([workspace.bind, ...workspace.outside], folder)
  const log = join(trialFolder, 'logs', MODES_LOG)
  const modes = existsSync(log) ? parseJson(readFileSync(log, 'utf8')) : {}
  if (!isObject(modes)) return null
  for (const [path, entry] of entries) {
    const mode = Object.hasOwn(modes, path) && Number.parseInt(String(modes[path]), 8)
    entry.mode = mode ? unusualMode(mode, entry.kind === 'folder') : undefined
  }
  const { changed, deleted, digest } = compare(workspace, entries)
  if (digest !== record.frozen?.digest) return null
  seal(pack, folder, changed)
  return { state: { folder }, digest, deleted, termination: null }
}

/** Gives the copy its modes, once it has the folders that the verifier mounts. */
function seal(pack: Package, folder: string, changed: Snapshot): void {
  if ([...changed.values()].some(({ mode }) => mode)) workspaceBinds(pack, folder)
  applyModes(folder, changed)
}

function compare({ staged }: Workspace, entries: Snapshot): { changed: Snapshot; deleted: string[]; digest: string } {
  const parents = new Set([...entries.keys()].map((path) => path.slice(0, Math.max(0, path.lastIndexOf('/')))))
  const changed: Snapshot = new Map()
  const listing: Record<string, unknown> = Object.create(null)
  for (const [path, entry] of entries) {
    const isImplied =
      entry.kind === 'folder' ? parents.has(path) : entry.kind === 'file' && isAsStaged(entry, staged.get(path))
    if (isImplied && !entry.mode) continue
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
