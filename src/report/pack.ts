import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gzip, gzipSync } from 'node:zlib'
import type { Artefact, TrialRecord } from '../contracts/record.ts'
import { BASELINE_TRAJECTORY } from '../contracts/replay.ts'
import { CHART_LOG } from '../contracts/world.ts'
import { trialFolder } from '../evidence/trial-id.ts'
import { readPart } from '../files/chunks.ts'
import { look } from '../files/paths.ts'
import { writeWhole } from '../files/write-whole.ts'
import { DIFF_PATH, PACK_CALLBACK, PACK_FILE, type PackHeader } from './page-data.ts'

const KIB = 1024
const FILE_BYTES: Record<Artefact['role'], number> = {
  trajectory: 8192 * KIB,
  output: 256 * KIB,
  log: 32 * KIB,
  work: 0,
}
/** For all the files but the trajectory. */
const OTHER_BYTES = 1024 * KIB
const TAIL_BYTES = 8 * KIB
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
    const most = role === 'trajectory' ? FILE_BYTES[role] : Math.min(shareOf(role, path), room)
    const head = readPart(join(folder, path), 0, Math.min(bytes, most))
    // The cause of a failure is usually at the end of a log.
    const rest = role === 'log' ? Math.min(bytes - head.length, TAIL_BYTES, room) : 0
    const tail = rest > 0 ? readPart(join(folder, path), bytes - rest, rest) : Buffer.alloc(0)
    if (role !== 'trajectory') room = Math.max(0, room - head.length - tail.length)
    header.files.push([path, head.length, tail.length])
    parts.push(head, tail)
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

function shareOf(role: Artefact['role'], path: string): number {
  if (path === `logs/${CHART_LOG}` || path === BASELINE_TRAJECTORY) return OTHER_BYTES
  return FILE_BYTES[path === DIFF_PATH ? 'output' : role]
}

/** What a trial's first views need comes first. */
function rank({ role, path }: Artefact): number {
  const isEssential = /^logs\/(world\/(chart|score)\.json|(verifier\/(.*\.)?)?std(out|err)\.log)$/.test(path)
  if (role === 'trajectory' || isEssential || path === DIFF_PATH) return 0
  if (path === BASELINE_TRAJECTORY) return 1
  return role === 'output' ? 2 : /^logs\/verifier\/.*\.(log|txt|out)$/.test(path) ? 1 : 3
}
