import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Script } from 'node:vm'
import { KINDS, type Kind, STATE_FILE } from '../contracts/refinement.ts'
import { messageOf } from '../input/errors.ts'

export interface Key {
  kind: Kind
  id: string
}

export interface Entry extends Key {
  title: string
  content: string
  version: number
  reference?: { import: string; callable: string }
}

/** Why a change was made, and where in the trajectory. */
export interface Cause {
  evidence: string
  session_id: string
  tool_call_id: string | null
}

/** `entry` is null for a removal. */
type Change = Key & Partial<Cause> & { version: number; time?: string; entry: Entry | null }

/** The runner reads `entries` and `refinements`, which are laid out as in Prime's file of the same name. */
interface State {
  schema: 1
  entries: Partial<Record<Kind, Record<string, Entry>>>
  refinements: object[]
  changes: Change[]
}

/** Prompt notes, memories, skills and subagent specs on disk. Nothing is overwritten: each change is a new version. */
export class Memory {
  readonly #file: string
  readonly frozen: boolean

  constructor(state: string, frozen: boolean) {
    this.#file = join(state, STATE_FILE)
    this.frozen = frozen
  }

  list(kind?: Kind): Entry[] {
    const { entries } = this.#read()
    return (kind ? [kind] : KINDS).flatMap((each) => Object.values(entries[each] ?? {}))
  }

  get({ kind, id }: Key): Entry {
    const entry = this.list(kind).find((each) => each.id === id)
    if (!entry) throw new Error(`there is no ${kind} "${id}"`)
    return entry
  }

  versions(key: Key): Change[] {
    return versionsIn(this.#read(), key)
  }

  save({ kind, id, title = id, content }: Key & { title?: string; content: string }, cause: Cause): number {
    if (kind === 'skill') content = checkedSkill(content)
    const reference = kind === 'skill' ? { import: 'skills', callable: id } : undefined
    return this.#change({ kind, id }, { kind, id, title, content, reference }, cause)
  }

  remove(key: Key, cause: Cause): number {
    this.get(key)
    return this.#change(key, null, cause)
  }

  /** Goes back to a version, by default the one before the newest. Version 0 is the entry's absence. */
  rollback(key: Key, version: number | undefined, cause: Cause): number {
    const versions = this.versions(key)
    const wanted = version ?? (versions.at(-1)?.version ?? 0) - 1
    const found = versions.find((change) => change.version === wanted)
    if (!found && (wanted !== 0 || versions.length === 0))
      throw new Error(`the ${key.kind} "${key.id}" has no version ${Math.max(wanted, 0)}`)
    return this.#change(key, found?.entry ?? null, cause)
  }

  noteRefinement(refinement: object): void {
    const state = this.#read()
    this.#write({ ...state, refinements: [...state.refinements, refinement] })
  }

  #change({ kind, id }: Key, fields: Omit<Entry, 'version'> | null, cause: Cause): number {
    const state = this.#read()
    const earlier = versionsIn(state, { kind, id })
    const version = (earlier.at(-1)?.version ?? 0) + 1
    const entry = fields && { ...fields, version }
    const others = Object.entries(state.entries[kind] ?? {}).filter(([other]) => other !== id)
    state.entries[kind] = Object.fromEntries(entry ? [...others, [id, entry]] : others)
    const change = { kind, id, version, time: new Date().toISOString(), ...cause, entry }
    this.#write({ ...state, changes: [...new Set([...state.changes, ...earlier, change])] })
    return version
  }

  #read(): State {
    try {
      const saved = existsSync(this.#file) ? JSON.parse(readFileSync(this.#file, 'utf8')) : {}
      return { schema: 1, entries: {}, refinements: [], changes: [], ...saved }
    } catch (error) {
      throw new Error(`${this.#file} cannot be read: ${messageOf(error)}`)
    }
  }

  #write(state: State): void {
    if (this.frozen) throw new Error('memory is read-only while a candidate is tested')
    const draft = `${this.#file}.${process.pid}`
    mkdirSync(dirname(this.#file), { recursive: true })
    writeFileSync(draft, JSON.stringify(state, null, 2))
    renameSync(draft, this.#file)
  }
}

/** An entry that came with a candidate has no change behind it, and can be gone back to all the same. */
function versionsIn({ changes, entries }: State, { kind, id }: Key): Change[] {
  const logged = changes.filter((change) => change.kind === kind && change.id === id)
  const entry = Object.values(entries[kind] ?? {}).find((each) => each.id === id)
  return logged.length === 0 && entry ? [{ kind, id, version: entry.version, entry }] : logged
}

function checkedSkill(given: string): string {
  const source = given.replace(/;\s*$/, '')
  try {
    new Script(`(${source}\n)`)
    return source
  } catch (error) {
    throw new Error(`a skill must be the source of one JavaScript function: ${messageOf(error)}`)
  }
}
