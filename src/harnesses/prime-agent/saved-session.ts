import { hash } from 'node:crypto'
import type { JsonObject } from '../../contracts/json.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { LineSplitter } from '../../files/line-splitter.ts'
import { shareThread } from '../../files/share-thread.ts'
import { asAmount, asObject, asObjects, asText, parseObject } from '../../input/json.ts'
import { readAgentFile } from '../agent-files.ts'
import { messageIn, trajectoryOf } from './messages.ts'
import { type OnCall, Progress } from './progress.ts'

const CHUNK_BYTES = 256 * 1024
/** A child's file may appear some time after the call that started it. */
const RECENT_CALLS = 500

/** A tool call, and when it ran, in epoch milliseconds. */
export interface Call {
  id: string
  codeDigest: string
  from: number
  /** Null while it has no result. */
  until: number | null
}

export function wasRunning({ from, until }: Call, time: number): boolean {
  return from <= time && (until === null || time <= until)
}

export function digestCode(code: unknown): string {
  return hash('sha1', asText(code) ?? '', 'base64')
}

/** A file that may be one of Prime's sessions, read as it grows. */
export class SavedSession {
  /** Relative to the state folder. */
  readonly path: string
  readonly progress: Progress
  /** The newest tool calls, and those that `forgetCalls` has spared. */
  calls: Call[] = []
  /** Null until the first line has been read, and for good if the file is no session. */
  header: { id: string; started: number; parentFile: string | null } | null = null
  name: string | undefined
  /** The session that sent this one its task. */
  spawnedBy: string | null = null
  link: { parent_session_id: string | null; parent_tool_call_id: string | null } | null = null
  lastMessageAt = Number.NaN
  messages = 0
  unreadableLines = 0
  compactions = 0
  refinements = 0
  readonly #file: string
  readonly #lines = new LineSplitter()
  #offset = 0
  #foreign = false
  /** The calls of the last assistant message that have not started. */
  #queued: Omit<Call, 'from' | 'until'>[] = []
  #trace: ((entry: TrajectoryEntry) => void) | null = null

  constructor(path: string, file: string, onCall: OnCall) {
    this.path = path
    this.#file = file
    this.progress = new Progress(onCall)
  }

  /** Reads the next part of the file, and gives its size. */
  readChunk(): number {
    if (this.#foreign) return 0
    const chunk = readAgentFile(this.#file, CHUNK_BYTES, this.#offset)
    this.#offset += chunk.length
    for (const line of this.#lines.push(chunk)) this.#take(line)
    if (!this.header && this.#offset >= CHUNK_BYTES) this.#foreign = true
    return chunk.length
  }

  /** Forgets the older calls, but for those that were running at one of these times. */
  forgetCalls(times: number[]): void {
    const recent = this.calls.splice(-RECENT_CALLS)
    this.calls = [...this.calls.filter((call) => times.some((time) => wasRunning(call, time))), ...recent]
  }

  /** Takes a last line that has no line end. */
  end(): void {
    for (const line of this.#lines.end()) this.#take(line)
  }

  /** Writes the trajectory of what has been read so far, and of all that is read from now on. */
  async traceTo(trace: (entry: TrajectoryEntry) => void): Promise<void> {
    this.#trace = trace
    const lines = new LineSplitter()
    for (let offset = 0; offset < this.#offset; offset += CHUNK_BYTES) {
      const chunk = readAgentFile(this.#file, Math.min(CHUNK_BYTES, this.#offset - offset), offset)
      for (const line of lines.push(chunk)) this.#write(parseObject(line ?? '') ?? {})
      await shareThread()
    }
  }

  #take(line: string | null): void {
    if (this.#foreign) return
    const entry = parseObject(line ?? '')
    if (!this.header) {
      const id = entry?.type === 'session' ? asText(entry.id) : null
      if (entry && id) this.header = { id, started: timeOf(entry), parentFile: asText(entry.parentSession) }
      else this.#foreign = true
    } else if (!entry) this.unreadableLines++
    else {
      this.#note(entry)
      this.#write(entry)
    }
  }

  #note(entry: JsonObject): void {
    if (entry.type === 'session_info') this.name = asText(entry.name) ?? this.name
    if (entry.type === 'compaction') this.compactions++
    if (entry.customType === 'prime-agent.refinement') this.refinements++
    const message = messageIn(entry)
    if (!message) return
    this.messages++
    this.lastMessageAt = timeOf(entry) || this.lastMessageAt
    this.progress.add(message)
    const details = asObject(message.details)
    if (asText(details.id)?.startsWith('spawn:')) this.spawnedBy ??= asText(asObject(details.from).sessionId)
    if (message.role === 'assistant') {
      const blocks = asObjects(message.content).filter(({ type }) => type === 'toolCall')
      this.#queued = blocks.map((block) => ({
        id: asText(block.id) ?? '',
        codeDigest: digestCode(asObject(block.arguments).code),
      }))
      this.#queued.reverse()
      this.#nextCall(timeOf(entry))
    } else if (message.role === 'toolResult') this.#nextCall(asAmount(message.timestamp) ?? timeOf(entry), message)
  }

  /** Cells run one after another, so each starts as the one before it ends. */
  #nextCall(time: number, result?: JsonObject): void {
    const last = this.calls.at(-1)
    // After a lost line, nothing says when the open call ended. NaN makes it match no time.
    if (last?.until === null) last.until = result?.toolCallId === last.id ? time : Number.NaN
    const next = this.#queued.pop()
    if (next) this.calls.push({ ...next, from: time, until: null })
  }

  #write(entry: JsonObject): void {
    const message = this.#trace && messageIn(entry)
    if (!message || !this.header) return
    for (const line of trajectoryOf(message, this.header.id, asText(entry.timestamp) ?? undefined)) this.#trace?.(line)
  }
}

function timeOf(entry: JsonObject): number {
  return Date.parse(asText(entry.timestamp) ?? '')
}
