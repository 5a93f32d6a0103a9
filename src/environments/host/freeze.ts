// Runs off the main thread.
import { execFileSync } from 'node:child_process'
import { chmodSync, mkdirSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import type { Destination } from '../../contracts/context.ts'
import type { AnswerFile } from '../../contracts/environment.ts'
import type { Frozen, Kept } from '../../contracts/record.ts'
import { WORKSPACE } from '../../evidence/work/work.ts'
import { below, onDisk, statsOf } from '../../files/byte-paths.ts'
import { type Shared, share, unshare } from '../../files/shared.ts'
import { SYSTEM_PATH } from '../../files/system-path.ts'
import { type Changes, closeAgain } from '../../files/tree/changes.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import { settleAnswer } from './answer-file.ts'
import type { LaidOut } from './copies.ts'
import { changesIn, type FrozenWork, type LaidWork, layOutWork } from './frozen-work.ts'
import { endsOfLinks, needsAgentsGrants, withoutForbidden } from './guard-links.ts'
import { keepWork } from './keep-work.ts'
import type { LinkEnd, LinkView } from './links.ts'

export interface FreezeRequest {
  copy: LaidOut
  view: LinkView
  /** The host folder behind each of `view.agentsOwn`. */
  agentFolders: Record<string, string>
  answer: AnswerFile | null
  finalText: string | null
  hasServices: boolean
  /** Null for work that is scored once and not kept. */
  destination: Destination | null
  /** The attempt's private folder. */
  scratch: string
}

/** What the main thread needs to know of work that is ready for scorers. */
export interface ReadyWork {
  work: Shared<LaidWork>
  adopted: FrozenWork['adopted']
  needsAgentsGrants: boolean
}

/** Takes stock of what the agent left, keeps it, and makes it safe to score where it lies. */
export function freeze(request: FreezeRequest): ReadyWork & { frozen: Frozen; kept: Kept } {
  const { copy, view, answer, finalText, destination } = request
  for (const { folder } of view.shared) makeUsable(below(view.root, folder))
  const settled = answer && settleAnswer(join(copy.root, WORKSPACE), answer, finalText)
  const { changes, ends, adopted } = survey(request)
  const evidence = destination && keepWork(request, destination, { ...changes, adopted }, ends, settled)
  const work = { ...changes, adopted, contents: evidence?.contents ?? {} }
  const laid = { ...work, stamps: closeAgain(view.root, changes), folder: destination?.folder ?? '', moves: {} }
  const frozen = evidence?.frozen ?? { digest: '', deleted: [], rebuildable: false, answer_file: null }
  return { ...makeSafe(copy, laid, ends), frozen, kept: evidence?.kept ?? { artefacts: [], cuts: [] } }
}

/** Undoes what a scorer has done. */
export function restore(copy: LaidOut, work: Shared<LaidWork>): void {
  layOutWork(copy, unshare(work))
}

/** Leaves the forbidden links of work that is on the disk dangling. */
export function makeSafe(copy: LaidOut, work: LaidWork, ends: Map<string, LinkEnd>): ReadyWork {
  const safe = { ...work, entries: withoutForbidden(work.entries, ends) }
  const cut = [...safe.entries.keys()].filter((place) => safe.entries[place] !== work.entries[place])
  for (const place of cut) Stamps.forget(safe.stamps, place)
  if (cut.length > 0) layOutWork(copy, safe)
  return { work: share(safe), adopted: work.adopted, needsAgentsGrants: needsAgentsGrants(ends) }
}

/** A scorer cannot start unless the folder exists and can be entered, and that must not void the agent's trial. */
function makeUsable(folder: string): void {
  const stats = statsOf(folder)
  if (stats?.isDirectory()) {
    if ((stats.mode & 0o500) !== 0o500) chmodSync(onDisk(folder), stats.mode | 0o500)
    return
  }
  if (stats) unlinkSync(onDisk(folder))
  mkdirSync(onDisk(folder), { recursive: true })
}

/** Finds the changes. A folder of the agent's own that a link leads into joins the work, and is then searched too. */
function survey({ copy, view: given, agentFolders }: FreezeRequest): {
  changes: Changes
  ends: Map<string, LinkEnd>
  adopted: FrozenWork['adopted']
} {
  const view = structuredClone(given)
  const adopted: FrozenWork['adopted'] = []
  for (;;) {
    const changes = changesIn(copy)
    const ends = endsOfLinks(changes.entries, view)
    const wanted = new Set([...ends.values()].flatMap((end) => (end.in === 'agent' ? end.at : [])))
    if (wanted.size === 0) return { changes, ends, adopted }
    closeAgain(view.root, changes)
    for (const at of wanted) {
      const own = { at, folder: `adopted-${adopted.length + 1}` }
      const host = agentFolders[at] as string
      mkdirSync(host, { recursive: true })
      chmodSync(host, 0o700)
      // Not a rename, since the copy may be an overlay.
      execFileSync('mv', [host, join(copy.root, own.folder)], { env: { PATH: SYSTEM_PATH.join(':') }, stdio: 'pipe' })
      adopted.push(own)
      view.shared.push(own)
      view.agentsOwn = view.agentsOwn.filter((other) => other !== at)
    }
  }
}
