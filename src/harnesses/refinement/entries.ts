import type { JsonObject } from '../../contracts/json.ts'
import { KINDS, type Kind } from '../../contracts/refinement.ts'
import { asAmount, asObject, asText } from '../../input/json.ts'

export const SCOPES = ['global', 'local'] as const

/** Something that an agent wrote down for itself. Entries are unique by scope, kind and id. */
export interface Entry {
  scope: (typeof SCOPES)[number]
  kind: Kind
  id: string
  title: string
  content: string
  path?: string
  version?: number
  /** For a skill: what to import, and what to call. */
  reference?: JsonObject
  arguments?: JsonObject
  metadata?: JsonObject
}

export function keyOf({ scope, kind, id }: Entry): string {
  return `${scope} ${kind} "${id}"`
}

/** The entries of a `harness_state.json`, without times and defaults, which an agent rewrites whenever it saves. */
export function entriesOf(state: JsonObject, scope: Entry['scope']): Entry[] {
  return KINDS.flatMap((kind) =>
    Object.entries(asObject(asObject(state.entries)[kind])).map(([id, value]): Entry => {
      const entry = asObject(value)
      const filled = (key: string): JsonObject | undefined =>
        Object.keys(asObject(entry[key])).length > 0 ? asObject(entry[key]) : undefined
      return {
        scope: SCOPES.find((known) => known === entry.scope) ?? scope,
        kind,
        id,
        title: asText(entry.title) ?? '',
        content: asText(entry.content) ?? '',
        path: (entry.path !== 'general' && asText(entry.path)) || undefined,
        version: (entry.version !== 1 && asAmount(entry.version)) || undefined,
        reference: filled('reference'),
        arguments: filled('arguments'),
        metadata: filled('metadata'),
      }
    }),
  )
}

/**
 * A `harness_state.json` that holds these entries. A session's own file cannot exist before the session does, so local
 * entries go in here too; one whose id a global entry has gets its scope in front.
 */
export function stateOf(entries: Entry[]): JsonObject {
  const keys = new Set(entries.map(keyOf))
  const time = new Date(0).toISOString()
  const defaults = { path: 'general', version: 1, reference: {}, arguments: {}, metadata: {}, source: 'agent' }
  const saved = entries.map((entry) => {
    const id =
      entry.scope === 'local' && keys.has(keyOf({ ...entry, scope: 'global' })) ? `local:${entry.id}` : entry.id
    return { ...defaults, ...entry, id, created_at: time, updated_at: time }
  })
  const ofKind = (kind: string): JsonObject =>
    Object.fromEntries(saved.filter((entry) => entry.kind === kind).map((entry) => [entry.id, entry]))
  return { schema: 1, entries: Object.fromEntries(KINDS.map((kind) => [kind, ofKind(kind)])), refinements: [] }
}
