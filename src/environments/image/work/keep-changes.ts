// Runs off the main thread.
import { hash } from 'node:crypto'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import type { Destination } from '../../../contracts/context.ts'
import type { Frozen, Kept } from '../../../contracts/record.ts'
import { KeptFiles } from '../../../evidence/kept-files.ts'
import { redactorFor } from '../../../evidence/redactor.ts'
import { keepDiff } from '../../../evidence/work/changes-diff.ts'
import { keepOutput } from '../../../evidence/work/output.ts'
import { hashChanges } from '../../../evidence/work/save-work.ts'
import { deletedIn, digestWork } from '../../../evidence/work/summary.ts'
import { below, toBytes, toText } from '../../../files/byte-paths.ts'
import { digestOf } from '../../../files/digest.ts'
import { MIB } from '../../../input/sizes.ts'
import { Layers } from '../container/inside-paths.ts'
import { forbiddenLinks, outsideOf, readListing } from './changes.ts'
import { readWork } from './read-work.ts'

const STATE_FILE = 'state.tar.gz'
const FINAL_TEXT_FILE = 'state.json'
const MAX_KEPT_STATE_BYTES = 64 * MIB

/** A container's folder, after its holder has listed and copied what programs changed. */
export interface Stock {
  folder: string
  /** Byte paths. */
  layers: string[]
  workdir: string
  scorersMounts: string[]
  /** The container's files as they are now. Only names are read there. */
  merged: string
}

export interface Keeping {
  destination: Destination
  /** An archive from which the scorers' files can be made again, or why there is none. */
  state: { archive: string } | { obstacle: string }
  finalText: string | null
  /** The declared answer file, relative to the working directory. */
  first: string | null
}

/** The byte paths of the links that have to dangle. */
export function findForbiddenLinks(stock: Stock): string[] {
  return forbiddenLinks(changesOf(stock), new Layers(stock.layers), stock).map(([path]) => path)
}

/** Writes the evidence of an agent's work in an image. */
export function keepChanges(stock: Stock, keeping: Keeping): { frozen: Omit<Frozen, 'answer_file'>; kept: Kept } {
  const { destination, first } = keeping
  const kept = new KeptFiles(destination.folder, redactorFor(destination.secrets))
  const changes = changesOf(stock)
  const layers = new Layers(stock.layers)
  const work = readWork(toBytes(join(stock.folder, 'out')), layers, stock)
  hashChanges(work.root, work.changed, kept.redactor)
  keepOutput(work, first && below('workspace', toBytes(first)), kept)
  keepDiff(work, kept)
  const outside = kept.redactor.fields({ outside: outsideOf(changes, layers, stock.workdir) }, ['outside']).outside
  for (const [path, target] of forbiddenLinks(changes, layers, stock))
    kept.cut(toText(path), `left dangling: a link to ${toText(target)}, which the agent could not read`)
  const obstacle = keepState(keeping, kept)
  if (obstacle) kept.cut(STATE_FILE, `the work cannot be rebuilt, since ${obstacle}`)
  const digest = digestOf([digestWork(work), outside])
  const deleted = deletedIn(work).map((path) => kept.redactor.text(path))
  return { frozen: { digest, deleted, outside, rebuildable: !obstacle }, kept: kept.take() }
}

/** Unpacks the archive of stored work to the file `to`, if its files are those that the record lists. */
export function readStored(
  folder: string,
  artefacts: Kept['artefacts'],
  to: string,
): { finalText: string | null } | null {
  const isIntact = (name: string): boolean =>
    statSync(join(folder, name), { throwIfNoEntry: false }) !== undefined &&
    artefacts.find(({ path }) => path === name)?.sha256 === hash('sha256', readFileSync(join(folder, name)))
  if (![STATE_FILE, FINAL_TEXT_FILE].every(isIntact)) return null
  writeFileSync(to, gunzipSync(readFileSync(join(folder, STATE_FILE))))
  return { finalText: JSON.parse(readFileSync(join(folder, FINAL_TEXT_FILE), 'utf8')).final_text }
}

function changesOf({ folder }: Stock): ReturnType<typeof readListing> {
  return readListing(readFileSync(join(folder, 'listing'), 'latin1'))
}

/** Says what stands in the way, if anything does. */
function keepState({ state, finalText }: Keeping, kept: KeptFiles): string | null {
  if ('obstacle' in state) return state.obstacle
  if (statSync(state.archive).size > MAX_KEPT_STATE_BYTES) return `it changed over ${MAX_KEPT_STATE_BYTES / MIB} MiB`
  const bytes = readFileSync(state.archive)
  if (!kept.redactor.split(bytes, true)[0].equals(bytes) || kept.redactor.finds(finalText ?? ''))
    return 'it holds a secret'
  const files = {
    [STATE_FILE]: gzipSync(bytes, { level: 1 }),
    [FINAL_TEXT_FILE]: JSON.stringify({ final_text: finalText }),
  }
  for (const [name, contents] of Object.entries(files)) {
    kept.open('work', name, true).write(contents)
    kept.finish(name)
  }
  return null
}
