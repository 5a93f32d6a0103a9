import { appendFileSync, rmSync } from 'node:fs'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { readPart } from '../../files/chunks.ts'
import { type Step, Steps } from './steps.ts'

/** Past this size, the oldest steps go from memory to the spool file. */
const MAX_HELD_BYTES = 8 * 1024 * 1024
/** For what is kept of each session until the end. It is enough for over 10,000 of them. */
const MAX_SESSION_BYTES = 8 * 1024 * 1024
/** About what the objects of a step or a session take, besides their text. */
const OBJECT_BYTES = 300
/** A deeper session is listed as a root, because JSON parsers limit nesting. */
const MAX_DEPTH = 50
const MAX_MODEL_NAME = 256
/** The id of the one session that takes the lines of all those past `MAX_SESSION_BYTES`. */
const FURTHER_SESSIONS = '(further sessions)'

export interface Session {
  id: string
  name?: string
  /** The first model that answered in it. */
  model: string | null
  depth: number
  children: Session[]
  steps: Steps
  /** Where its earlier steps are in the spool file. Each part is a JSON array. */
  spooled: { from: number; length: number }[]
}

/** Sorts a trajectory's entries into a tree of sessions, in bounded memory. A short trajectory needs no spool file. */
export class Sessions {
  readonly roots: Session[] = []
  readonly #byId = new Map<string, Session>()
  readonly #spoolFile: string
  #spoolBytes = 0
  #heldBytes = 0
  #sessionBytes = 0

  constructor(spoolFile: string) {
    this.#spoolFile = spoolFile
  }

  add(entry: TrajectoryEntry, length: number): void {
    const bytes = length + OBJECT_BYTES
    const session = this.#byId.get(entry.session_id) ?? this.#open(entry, bytes)
    if (entry.role === 'session') return
    if (entry.role === 'model_response' && entry.model && entry.model.length <= MAX_MODEL_NAME)
      session.model ??= entry.model
    session.steps.add(entry, bytes)
    this.#heldBytes += bytes
    if (this.#heldBytes > MAX_HELD_BYTES) this.#spool()
  }

  /** All of a session's steps. Call it once for each, after the last entry. */
  *stepsOf({ spooled, steps }: Session): Generator<Step> {
    for (const { from, length } of spooled) yield* JSON.parse(readPart(this.#spoolFile, from, length).toString())
    yield* steps.close()
  }

  removeSpool(): void {
    if (this.#spoolBytes > 0) rmSync(this.#spoolFile, { force: true })
  }

  #open(entry: TrajectoryEntry, bytes: number): Session {
    const line = entry.role === 'session' ? entry : null
    const needed = line ? bytes : entry.session_id.length + OBJECT_BYTES
    if (this.#sessionBytes + needed > MAX_SESSION_BYTES)
      return this.#byId.get(FURTHER_SESSIONS) ?? this.#create(FURTHER_SESSIONS)
    this.#sessionBytes += needed
    const named = line?.parent_session_id == null ? undefined : this.#byId.get(line.parent_session_id)
    const parent = named && named.depth < MAX_DEPTH ? named : undefined
    parent?.steps.delegate(line?.parent_tool_call_id ?? null, entry.session_id)
    return this.#create(entry.session_id, line?.name, parent)
  }

  #create(id: string, name?: string, parent?: Session): Session {
    const depth = parent ? parent.depth + 1 : 0
    const session = { id, name, model: null, depth, children: [], steps: new Steps(), spooled: [] }
    const siblings = parent?.children ?? this.roots
    siblings.push(session)
    this.#byId.set(id, session)
    return session
  }

  /** Each session keeps an equal share, so that a parent's open call outlasts any amount of its children's lines. */
  #spool(): void {
    const holders = [...this.#byId.values()].filter(({ steps }) => steps.bytes > 0)
    const share = MAX_HELD_BYTES / 2 / holders.length
    this.#heldBytes = 0
    for (const { steps, spooled } of holders) {
      const released = steps.release(share)
      this.#heldBytes += steps.bytes
      if (released.length === 0) continue
      const part = Buffer.from(JSON.stringify(released))
      appendFileSync(this.#spoolFile, part, { flag: this.#spoolBytes === 0 ? 'w' : 'a' })
      spooled.push({ from: this.#spoolBytes, length: part.length })
      this.#spoolBytes += part.length
    }
  }
}
