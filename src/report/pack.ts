import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gzip, gzipSync } from 'node:zlib'
import type { Artefact, TrialRecord } from '../contracts/record.ts'
import { CHART_LOG } from '../contracts/world.ts'
import { writeWhole } from '../evidence/run-folder.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { readPart } from '../files/chunks.ts'
import { look } from '../files/paths.ts'
import { PACK_CALLBACK, PACK_FILE, type PackHeader } from './page-data.ts'

const KIB = 1024
const FILE_BYTES: Record<Artefact['role'], number> = {
  trajectory: 8192 * KIB,
  output: 256 * KIB,
  log: 32 * KIB,
  work: 0,
}
/** For all the files but the trajectory. */
const OTHER_BYTES = 1024 * KIB
const MAX_FILES = 100
/** Below this, handing the work to another thread costs more than doing it. */
const SMALL_BYTES = 64 * KIB
const OPENING = `${PACK_CALLBACK}("`
const CLOSING = '")\n'

/**
 * Leaves the record and the start of each file where `report.html` can load them. A page opened from disk may fetch
 * nothing, but may run a script, so the pack is one. Writing it as each trial ends keeps the report's own cost flat.
 */
export async function writePack(run: string, record: TrialRecord): Promise<void> {
  const folder = trialFolder(run, record.trial_id)
  const header: PackHeader = { record, files: [] }
  const parts: Buffer[] = []
  let room = OTHER_BYTES
  for (const { role, path, bytes } of record.artefacts
    .filter(({ role }) => role !== 'work')
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_FILES)) {
    const share = path === `logs/${CHART_LOG}` ? room : Math.min(FILE_BYTES[role], room)
    const part = readPart(join(folder, path), 0, Math.min(bytes, role === 'trajectory' ? FILE_BYTES[role] : share))
    if (role !== 'trajectory') room -= part.length
    header.files.push([path, part.length])
    parts.push(part)
  }
  const plain = Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), ...parts])
  const packed = await (plain.length < SMALL_BYTES ? gzipSync : promisify(gzip))(plain, { level: 1 })
  writeWhole(join(folder, PACK_FILE), OPENING + packed.toString('base64') + CLOSING)
}

/** The packs of these trials, as many as fit into `room` bytes. */
export function readPacks(run: string, ids: string[], room: number): Record<string, string> {
  const packs: Record<string, string> = {}
  for (const id of ids) {
    const file = join(trialFolder(run, id), PACK_FILE)
    const size = look(file)?.size ?? Infinity
    if (size > room) continue
    room -= size
    packs[id] = readFileSync(file, 'latin1').slice(OPENING.length, -CLOSING.length)
  }
  return packs
}

function rank({ role, path }: Artefact): number {
  return role === 'trajectory' || path === `logs/${CHART_LOG}` ? 0 : role === 'output' ? 1 : 2
}
