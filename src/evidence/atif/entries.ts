import type { JsonObject } from '../../contracts/json.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { readChunks } from '../../files/chunks.ts'
import { LineSplitter } from '../../files/line-splitter.ts'
import { isObject, isWritable, parseJson } from '../../input/json.ts'

/** The fields that must be text, for each role. */
const TEXT_FIELDS: Record<TrajectoryEntry['role'], string[]> = {
  session: [],
  system: ['content'],
  user: ['content'],
  assistant: ['content'],
  reasoning: ['content'],
  error: ['content'],
  agent_message: ['content'],
  tool_call: ['tool_call_id', 'tool_name'],
  tool_result: ['tool_call_id', 'content'],
  model_response: [],
  world_action: ['action'],
  host_control: ['control'],
}

/** Is told of a line that is no trajectory entry. Lines count from 1. */
export type OnDamage = (line: number, fault: string) => void

/**
 * A trajectory's entries, each with the length of its line. A line that cannot be used becomes an entry that says so.
 * A last line with no line end is still being written, and is left out.
 */
export function* readEntries(file: string, onDamage?: OnDamage): Generator<[TrajectoryEntry, number]> {
  const lines = new LineSplitter()
  let number = 0
  let session_id = ''
  const leftOut = (why: string): [TrajectoryEntry, number] => {
    const content = `Line ${number} of the trajectory is left out: ${why}.`
    return [{ session_id, role: 'system', content }, content.length]
  }
  for (const chunk of readChunks(file)) {
    for (const text of lines.push(chunk)) {
      number++
      if (text === null) {
        yield leftOut('it is too long')
        continue
      }
      const value = parseJson(text)
      const fault = faultOf(value)
      if (fault) {
        onDamage?.(number, fault)
        yield leftOut(fault)
        continue
      }
      const entry = withoutDeepFields(value as JsonObject) as TrajectoryEntry
      session_id = entry.session_id
      yield [entry, text.length]
    }
  }
}

function faultOf(value: unknown): string | null {
  if (!isObject(value)) return 'it is not a JSON object'
  const { role } = value
  if (typeof role !== 'string') return '"role" is not text'
  if (!Object.hasOwn(TEXT_FIELDS, role)) return `unknown role ${JSON.stringify(role.slice(0, 80))}`
  const fields = ['session_id', ...TEXT_FIELDS[role as TrajectoryEntry['role']]]
  const wrong = fields.find((field) => typeof value[field] !== 'string')
  return wrong ? `"${wrong}" is not text` : null
}

function withoutDeepFields(entry: JsonObject): JsonObject {
  for (const [field, value] of Object.entries(entry)) {
    if (!isWritable(value)) entry[field] = '(left out: nested too deeply, or a number out of range)'
  }
  return entry
}
