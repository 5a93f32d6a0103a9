import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { isObject } from '../../input/json.ts'

export interface Line {
  /** In the file, from 1. */
  number: number
  entry: TrajectoryEntry
  session: Session
  /** Of a call: its result, and the sessions that it started. */
  result?: Line
  started?: Session[]
  /** Of a result that is shown with its call. */
  call?: Line
}

export interface Session {
  id: string
  name: string
  /** The number of its first line. */
  number: number
  depth: number
  parent: Session | null
  /** The call that started it, once that is known. */
  call: Line | null
  callId: string | null
  /** Without the results that are shown with their calls. */
  lines: Line[]
  children: Session[]
  calls: Map<string, Line>
  modelCalls: number
  cost: number | null
}

/** A trajectory as sessions within the calls that started them. It grows as text is added, cut anywhere. */
export class SessionTree {
  readonly lines: Line[] = []
  readonly roots: Session[] = []
  readonly sessions = new Map<string, Session>()
  unreadable = 0
  #number = 0
  #rest = ''

  write(text: string): void {
    const [first = '', ...others] = text.split('\n')
    this.#rest += first
    for (const next of others) {
      this.#add(this.#rest)
      this.#rest = next
    }
  }

  /** A line, and the calls that have to be open for it to be seen. */
  pathTo(number: number): Set<Line> {
    const path = new Set<Line>()
    const found = this.lines.find((line) => line.number === number)
    if (found) path.add(found.call ?? found)
    for (let session = found?.session ?? null; session; session = session.parent)
      if (session.call) path.add(session.call)
    return path
  }

  #add(text: string): void {
    const number = ++this.#number
    const entry = parseEntry(text)
    if (!entry) {
      this.unreadable++
      return
    }
    const session = this.sessions.get(entry.session_id) ?? this.#open(entry, number)
    const line: Line = { number, entry, session }
    this.lines.push(line)
    if (entry.role === 'tool_call') {
      session.calls.set(entry.tool_call_id, line)
      for (const child of session.children) if (!child.call && child.callId === entry.tool_call_id) link(child, line)
    } else if (entry.role === 'tool_result') {
      const call = session.calls.get(entry.tool_call_id)
      if (call && !call.result) [call.result, line.call] = [line, call]
    } else if (entry.role === 'model_response' && entry.usage) {
      session.modelCalls += entry.usage.model_calls ?? 0
      if (typeof entry.usage.cost_usd === 'number') session.cost = (session.cost ?? 0) + entry.usage.cost_usd
    }
    if (!line.call && entry.role !== 'session') session.lines.push(line)
  }

  #open(entry: TrajectoryEntry, number: number): Session {
    const head = entry.role === 'session' ? entry : null
    const parent = this.sessions.get(head?.parent_session_id ?? '') ?? null
    const siblings = parent?.children ?? this.roots
    const session: Session = {
      id: entry.session_id,
      name: head?.name || `${parent ? 'Child' : 'Session'} ${siblings.length + 1}`,
      number,
      depth: parent ? parent.depth + 1 : 0,
      parent,
      call: null,
      callId: head?.parent_tool_call_id ?? null,
      lines: [],
      children: [],
      calls: new Map(),
      modelCalls: 0,
      cost: null,
    }
    siblings.push(session)
    this.sessions.set(session.id, session)
    const call = session.callId === null ? undefined : parent?.calls.get(session.callId)
    if (call) link(session, call)
    return session
  }
}

function link(child: Session, call: Line): void {
  child.call = call
  call.started ??= []
  call.started.push(child)
}

function parseEntry(text: string): TrajectoryEntry | null {
  try {
    const entry: unknown = JSON.parse(text)
    return isObject(entry) && typeof entry.session_id === 'string' ? (entry as TrajectoryEntry) : null
  } catch {
    return null
  }
}
