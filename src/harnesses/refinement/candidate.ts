import { isNode, LineCounter, parseDocument, stringify, visit } from 'yaml'
import type { Fault } from '../../contracts/faults.ts'
import { KINDS } from '../../contracts/refinement.ts'
import { mapping } from '../../contracts/schema-parts.ts'
import { ConfigError } from '../../input/errors.ts'
import { readUserText } from '../../input/user-files.ts'
import { type Violation, violations } from '../../input/validate.ts'
import { type Entry, keyOf, SCOPES } from './entries.ts'

const SCHEMA = 'aec.candidate/1'
/** Two segments, or a well-known root, so that `kN / m` and a command like `/refine` pass. */
const ABSOLUTE_PATH = /(?<=^|[\s"'`(=,[]|file:\/\/)(?:\/[\w.-]+\/[\w./-]+|\/(?:workspace|tmp|home)\b|[A-Za-z]:\\\S+)/g
/** What every trial has, and a regular expression in a JavaScript skill. */
const PORTABLE = /^\/(?:dev\/(?:null|std\w+)$|[^/]+\/(?:[gimsu]{1,3}$|[gimsu]*\.(?:test|exec)$))/
const REDACTION_MARKER = /[[<]redacted\b/i

const text = { type: 'string', expected: 'text' }
const schema = {
  type: 'object',
  expected: 'a mapping with "schema" and "entries"',
  additionalProperties: false,
  required: ['schema', 'entries'],
  properties: {
    schema: { enum: [SCHEMA] },
    entries: {
      type: 'array',
      expected: 'a list',
      items: {
        type: 'object',
        additionalProperties: false,
        required: ['scope', 'kind', 'id', 'title', 'content'],
        properties: {
          scope: { enum: SCOPES },
          kind: { enum: KINDS },
          id: { ...text, minLength: 1 },
          title: text,
          content: text,
          path: text,
          version: { type: 'integer', minimum: 1 },
          reference: mapping,
          arguments: mapping,
          metadata: mapping,
        },
      },
    },
  },
}

/** Reads a candidate file, and refuses one that could not work in another trial. */
export function readCandidate(file: string): Entry[] {
  const lineCounter = new LineCounter()
  const document = parseDocument(readUserText(file), { lineCounter, prettyErrors: false })
  const fault = (offset: number, message: string): Fault => {
    const { line, col } = lineCounter.linePos(offset)
    return { file, line, column: col, message }
  }
  if (document.errors.length > 0)
    throw new ConfigError(document.errors.map(({ pos, message }) => fault(pos[0], message)))
  visit(document, {
    Alias(_, { range }) {
      throw new ConfigError(
        fault(range?.[0] ?? 0, 'a candidate is meant to be read as it stands, so it takes no alias'),
      )
    },
  })
  const value = document.toJS()
  const misshapen = violations(schema, value)
  const found = misshapen.length > 0 ? misshapen : unportable(value.entries)
  if (found.length === 0) return value.entries
  throw new ConfigError(
    found.map(({ path, message }) => {
      const node = document.getIn(path, true)
      return fault((isNode(node) && node.range?.[0]) || 0, message)
    }),
  )
}

export function formatCandidate(entries: Entry[]): string {
  const sorted = entries.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
  const note = '# Written by an agent. Read it before you use it, and test it on tasks or seeds that it has not seen.\n'
  return note + stringify({ schema: SCHEMA, entries: sorted }, { lineWidth: 0, aliasDuplicateObjects: false })
}

function unportable(entries: Entry[]): Violation[] {
  const seen = new Set<string>()
  return entries.flatMap((entry, index) => {
    const faults: string[] = []
    if (seen.has(keyOf(entry))) faults.push('is listed twice')
    seen.add(keyOf(entry))
    const texts = textsOf(entry)
    const path = texts.flatMap((text) => text.match(ABSOLUTE_PATH) ?? []).find((found) => !PORTABLE.test(found))
    if (path) faults.push(`holds the absolute path ${path}, which belongs to the trial that wrote it`)
    if (texts.some((text) => REDACTION_MARKER.test(text))) faults.push('holds a redaction marker where a secret was')
    const { import: module, python_import, callable, call_pattern } = entry.reference ?? {}
    if (entry.kind === 'skill' && !((module || python_import) && (callable || call_pattern))) {
      faults.push('needs a "reference" with an "import", and a "callable" or "call_pattern"')
    }
    return faults.map((fault) => ({ path: ['entries', index], message: `${keyOf(entry)} ${fault}` }))
  })
}

function textsOf(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsOf) : []
}
