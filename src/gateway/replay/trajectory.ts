import { hash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createParser } from 'eventsource-parser'
import type { JsonObject } from '../../contracts/json.ts'
import type { Artefact } from '../../contracts/record.ts'
import { BASELINE_TRAJECTORY } from '../../contracts/replay.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { parseObject } from '../../input/json.ts'
import { objectsIn } from '../bodies.ts'
import { CallTrajectory } from '../trajectory/index.ts'
import type { Format } from '../usage.ts'
import { unpackBody } from './stored-reply.ts'
import { joinParts, readRequests } from './stored-requests.ts'
import { readTape } from './tape-files.ts'

const SESSION = 'baseline'

/**
 * Writes what the baseline's agent did in a trial, as its calls show it, into that trial's folder in a later run.
 * @public Another thread calls it by name.
 */
export function writeBaselineTrajectory(tape: string, folder: string): Artefact {
  const { calls = [] } = readTape(tape) ?? {}
  const lines: TrajectoryEntry[] = [
    { session_id: SESSION, role: 'session', parent_session_id: null, parent_tool_call_id: null },
  ]
  const trace = ({ timestamp: _, ...line }: TrajectoryEntry): void => void lines.push(line)
  const trajectory = new CallTrajectory({ trace, cut: () => {}, settledLength: (text) => text.length }, SESSION, '')
  const requests = readRequests(calls)
  for (const { number, caller, format, model, reply } of calls.toSorted((a, b) => a.number - b.number)) {
    const parts = requests.get(number)
    if (caller !== 'agent' || !parts || !reply || reply.status >= 300) continue
    const request = joinParts(parts)
    if (/count_?tokens|input_tokens/i.test(String(request[':path']))) continue
    const call = trajectory.open(format as Format, request)
    for (const event of eventsIn(unpackBody(reply, null)?.join('') ?? '')) call?.read(event)
    call?.end(model, null)
  }
  const text = lines.map((line) => `${JSON.stringify(line)}\n`).join('')
  writeFileSync(join(folder, BASELINE_TRAJECTORY), text)
  return { role: 'log', path: BASELINE_TRAJECTORY, sha256: hash('sha256', text), bytes: Buffer.byteLength(text) }
}

function eventsIn(body: string): JsonObject[] {
  const events = objectsIn(body)
  if (events.length === 0)
    createParser({ onEvent: ({ data }) => events.push(parseObject(data) ?? {}) }).feed(`${body}\n\n`)
  return events
}
