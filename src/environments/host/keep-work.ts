import { join } from 'node:path'
import type { Destination } from '../../contracts/context.ts'
import type { Frozen, Kept } from '../../contracts/record.ts'
import { KeptFiles } from '../../evidence/kept-files.ts'
import { redactorFor } from '../../evidence/redactor.ts'
import { hashChanges, saveWork } from '../../evidence/work/save-work.ts'
import { deletedIn, digestWork } from '../../evidence/work/summary.ts'
import { type ChangedWork, WORKSPACE } from '../../evidence/work/work.ts'
import { below, toBytes, toText } from '../../files/byte-paths.ts'
import { isWithin } from '../../files/paths.ts'
import { indexOfTree, type TreeEntry } from '../../files/tree/entry.ts'
import { mayNamePaths, type SourceEntry, treeOf } from '../../files/tree/source.ts'
import type { Settled } from './answer-file.ts'
import type { FreezeRequest } from './freeze.ts'
import { type FrozenWork, hashAsStaged, type StoredWork, stagedWith, WORK_FILE, WORK_SCHEMA } from './frozen-work.ts'
import type { LinkEnd } from './links.ts'

/** Writes the evidence of an agent's work, and all that is needed to lay it out again. */
export function keepWork(
  { copy, view, answer, finalText, hasServices, scratch }: FreezeRequest,
  destination: Destination,
  { entries, removed, adopted }: Omit<FrozenWork, 'contents'>,
  ends: Map<string, LinkEnd>,
  settled: Settled | null,
): { frozen: Frozen; kept: Kept; contents: FrozenWork['contents'] } {
  const kept = new KeptFiles(destination.folder, redactorFor(destination.secrets))
  const tree = treeOf(copy.source)
  const staged = (path: string): SourceEntry | undefined => tree[indexOfTree(tree).get(path) ?? -1]
  const withSecret = hashChanges(view.root, entries, kept.redactor)
  const isRelocated = Object.keys(copy.moves).length > 0
  for (const entry of isRelocated ? entries : []) {
    const source = staged(entry.path)
    if (source?.sha256 && mayNamePaths(source) && entry.sha256 === hashAsStaged(source, copy.moves))
      entry.sha256 = source.sha256
  }
  const changed = entries.filter((entry) => !isAsStaged(entry, staged(entry.path)))
  noteLimits(changed, ends, kept)
  const linkEnds = new Map([...ends].flatMap(([path, end]) => (end.in === 'work' ? [[path, end.path] as const] : [])))
  const work: ChangedWork = { root: view.root, changed, removed, staged, moves: copy.moves, linkEnds }
  const first = answer && below(WORKSPACE, toBytes(answer.path))
  const isStaged = (sha256: string): boolean => stagedWith(tree, sha256) !== undefined
  const saved = saveWork(work, kept, { first, withSecret, isStaged, privateFolder: join(scratch, 'saved') })
  if (settled?.substitutions.length)
    keepJson(kept, 'log', 'logs/normalisation.json', { substitutions: settled.substitutions })

  const inServices = hasServices ? 'part of it may be in its services' : null
  const obstacle = inServices ?? saved.obstacle ?? otherObstacle(finalText, ends, scratch, kept)
  const { contents } = saved
  const stored: StoredWork = {
    schema: WORK_SCHEMA,
    final_text: finalText,
    root: isRelocated ? copy.root : null,
    entries: changed,
    removed,
    adopted,
    contents,
  }
  if (obstacle) kept.cut(WORK_FILE, `the work cannot be rebuilt, since ${obstacle}`)
  else keepJson(kept, 'work', WORK_FILE, stored)
  const frozen = {
    digest: digestWork(work),
    deleted: deletedIn(work),
    rebuildable: !obstacle,
    answer_file: settled?.record ?? null,
  }
  return { frozen, kept: kept.take(), contents }
}

function otherObstacle(
  finalText: string | null,
  ends: Map<string, LinkEnd>,
  scratch: string,
  kept: KeptFiles,
): string | null {
  if (kept.redactor.finds(finalText ?? '')) return 'its final text holds a secret'
  const leadsToScratch = [...ends.values()].some((end) => end.in === 'host' && isWithin(end.path, scratch))
  return leadsToScratch ? "a link leads into the agent's own folders" : null
}

function keepJson(kept: KeptFiles, role: 'log' | 'work', path: string, value: object): void {
  // The work's list is known to hold no secret, and must not be cut.
  kept.open(role, path, role === 'work').write(`${JSON.stringify(value)}\n`)
  kept.finish(path)
}

function noteLimits(changed: TreeEntry[], ends: Map<string, LinkEnd>, kept: KeptFiles): void {
  for (const { path, unread, target = '' } of changed) {
    const name = toText(path).replace(WORKSPACE, 'output')
    if (unread) kept.cut(name.slice(0, 200), 'closed to scorers: a folder that is too deep or too full to check')
    if (ends.get(path)?.in === 'forbidden')
      kept.cut(name, `left dangling: a link to ${toText(target)}, which the agent could not read`)
  }
}

function isAsStaged(entry: TreeEntry, staged: TreeEntry | undefined): boolean {
  const fields = ['kind', 'mode', 'mtime', 'sha256', 'target', 'unread'] as const
  return fields.every((field) => entry[field] === staged?.[field]) && !entry.sameAs && !staged?.sameAs
}
