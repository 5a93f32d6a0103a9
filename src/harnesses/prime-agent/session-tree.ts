import { realpathSync } from 'node:fs'
import type { SessionRecord, Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { shareThread } from '../../files/share-thread.ts'
import type { Entry } from '../../files/walk.ts'
import { findAgentFiles } from '../agent-files.ts'
import { childIdOf, parentOf, readSpawnCodes, spawningCall } from './links.ts'
import { SavedSession } from './saved-session.ts'

const FOLDERS = /^(sessions|session-artifacts)(\/|$)/
const MAX_FILES = 2000
const MAX_BYTES = 1024 ** 3

export interface TreeListener {
  trace(entry: TrajectoryEntry): void
  /** An answered model call. */
  call(session: SavedSession, spend: Spend, time: number): void
}

/** The root and its descendants, read from Prime's state folder while Prime writes to it. */
export class SessionTree {
  /** Every file in Prime's two session folders, at the last reading. */
  files: Entry[] = []
  /** False if some files could not be listed, or were past the limit. */
  whole = true
  /** Grows whenever a session gets a message. Prime goes on appending status lines while it is idle. */
  messagesSeen = 0
  #bytes = 0
  readonly #state: string
  readonly #listener: TreeListener
  readonly #known = new Map<string, SavedSession>()
  readonly #originals = new Map<string, SavedSession>()

  constructor(state: string, listener: TreeListener) {
    this.#state = realpathSync(state)
    this.#listener = listener
  }

  /** Parents come before their children. A copy of a session does not count again. */
  get sessions(): SavedSession[] {
    return [...this.#known.values()].filter((session) => this.#isOriginal(session)).sort(rootsThenOldest)
  }

  get root(): SavedSession | undefined {
    const roots = this.sessions.filter(isRoot)
    return roots.find(({ messages }) => messages > 0) ?? roots[0]
  }

  get children(): SavedSession[] {
    return this.sessions.filter((session) => !isRoot(session))
  }

  /** Reads what is new. Until the `last` reading, a child is left out of the trajectory while its link is in doubt. */
  async read(last: boolean): Promise<void> {
    this.#discover()
    for (const session of this.#known.values()) await this.#readOn(session)
    const sessions = this.sessions
    const unlinked = sessions.flatMap(({ link, header }) => (link || !header ? [] : header.started))
    let codes: Map<string, string> | undefined
    for (const session of sessions) {
      if (!session.link && (last || session.messages > 0)) {
        if (!isRoot(session)) codes ??= readSpawnCodes(this.files)
        await this.#link(session, sessions, codes?.get(childIdOf(session)), last)
      }
      await this.#readOn(session, unlinked)
      if (last) session.end()
    }
  }

  records(): SessionRecord[] {
    return this.sessions.map(({ header, link, lastMessageAt, progress }) => ({
      id: header?.id ?? '',
      parent_session_id: link?.parent_session_id ?? null,
      parent_tool_call_id: link?.parent_tool_call_id ?? null,
      duration_seconds: seconds(lastMessageAt - (header?.started ?? Number.NaN)),
      usage: progress.usage,
      end: progress.stopReason,
    }))
  }

  /** The first file to be read with its id. */
  #isOriginal(session: SavedSession): boolean {
    if (!session.header) return false
    if (!this.#originals.has(session.header.id)) this.#originals.set(session.header.id, session)
    return this.#originals.get(session.header.id) === session
  }

  /** Reads as far as a first message or, given the starts of the sessions that are yet to be linked, to the end. */
  async #readOn(session: SavedSession, unlinked?: number[]): Promise<void> {
    while ((unlinked || session.messages === 0) && this.#bytes < MAX_BYTES) {
      const { messages } = session
      const bytes = session.readChunk()
      if (bytes === 0) return
      this.#bytes += bytes
      if (unlinked) session.forgetCalls(unlinked)
      if (session.messages > messages) this.messagesSeen += session.messages - messages
      if (this.#bytes >= MAX_BYTES) this.whole = false
      await shareThread()
    }
  }

  #discover(): void {
    const { files, whole } = findAgentFiles(this.#state, ({ path }) => !FOLDERS.test(path))
    this.files = files
    this.whole = whole && this.#bytes < MAX_BYTES
    const fresh = files.filter(({ path }) => path.endsWith('.jsonl') && !this.#known.has(path))
    for (const { path, file } of fresh.sort(shallowestFirst)) {
      if (this.#known.size >= MAX_FILES) {
        this.whole = false
        return
      }
      const session: SavedSession = new SavedSession(path, file, (spend, time) => {
        if (this.#isOriginal(session)) this.#listener.call(session, spend, time)
      })
      this.#known.set(path, session)
    }
  }

  async #link(session: SavedSession, all: SavedSession[], code: string | undefined, last: boolean): Promise<void> {
    const { id = '', started = Number.NaN } = session.header ?? {}
    const parent = isRoot(session) ? undefined : parentOf(session, all)
    const call = parent ? spawningCall(parent.calls, started, code) : null
    if (!last && !isRoot(session) && !(parent?.link && call && code)) return
    session.link = { parent_session_id: parent?.header?.id ?? session.spawnedBy, parent_tool_call_id: call }
    const timestamp = Number.isNaN(started) ? undefined : new Date(started).toISOString()
    this.#listener.trace({ session_id: id, timestamp, role: 'session', ...session.link, name: session.name })
    await session.traceTo(this.#listener.trace)
  }
}

function isRoot({ header, spawnedBy }: SavedSession): boolean {
  return !header?.parentFile && !spawnedBy
}

function rootsThenOldest(a: SavedSession, b: SavedSession): number {
  return Number(isRoot(b)) - Number(isRoot(a)) || Number(a.header?.started) - Number(b.header?.started) || 0
}

function shallowestFirst(a: Entry, b: Entry): number {
  return a.path.split('/').length - b.path.split('/').length || (a.dirent.name < b.dirent.name ? -1 : 1)
}

function seconds(ms: number): number | null {
  return ms >= 0 ? ms / 1000 : null
}
