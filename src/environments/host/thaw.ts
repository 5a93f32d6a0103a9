// Runs off the main thread.
import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { toBytes } from '../../files/byte-paths.ts'
import { relocate } from '../../files/relocate.ts'
import { closeAgain } from '../../files/tree/changes.ts'
import { Stamps } from '../../files/tree/stamps.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { LaidOut } from './copies.ts'
import { makeSafe, type ReadyWork } from './freeze.ts'
import { changesIn, type LaidWork, layOutWork, type StoredWork, WORK_FILE, WORK_SCHEMA } from './frozen-work.ts'
import { endsOfLinks } from './guard-links.ts'
import type { LinkView } from './links.ts'

/** Faults of this machine, which say nothing of the evidence. */
const PASSING_FAULTS = ['ENOSPC', 'EDQUOT', 'EMFILE', 'ENFILE', 'ENOMEM']

/** Lays out the work that a trial's folder holds in a fresh copy. Null if the folder is damaged. */
export function thaw(
  copy: LaidOut,
  view: LinkView,
  folder: string,
  sha256: string,
): (ReadyWork & { finalText: string | null }) | null {
  try {
    const bytes = readFileSync(join(folder, WORK_FILE))
    const stored: StoredWork = JSON.parse(bytes.toString())
    if (hash('sha256', bytes) !== sha256 || stored.schema !== WORK_SCHEMA) return null
    const moves = stored.root === null ? {} : { [stored.root]: copy.root }
    const entries = stored.entries.map((entry) => ({ ...entry, target: entry.target && relocate(entry.target, moves) }))
    const work: LaidWork = { ...stored, entries, stamps: Stamps.blank(entries.length), folder, moves }
    layOutWork(copy, work)
    // Links are judged again, since a scorer may have other grants by now. That needs closed folders opened.
    const root = toBytes(copy.root)
    const opened = changesIn(copy)
    const ends = endsOfLinks(entries, { ...view, shared: [...view.shared, ...stored.adopted] })
    closeAgain(root, opened)
    return { ...makeSafe(copy, work, ends), finalText: stored.final_text }
  } catch (error) {
    if (error instanceof InvalidTrial || PASSING_FAULTS.includes((error as NodeJS.ErrnoException).code ?? ''))
      throw error
    return null
  }
}
