import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from 'yaml'
import type { Fault, Place } from '../contracts/faults.ts'
import { ConfigError, messageOf } from './errors.ts'
import { isObject } from './json.ts'
import { readUserText } from './user-files.ts'
import type { KeyPath } from './validate.ts'

const MAX_VALUES = 1_000_000
const MAX_DEPTH = 64
const TOO_DEEP = `nested over ${MAX_DEPTH} levels deep`
const WORDING: Record<string, string> = {
  MULTIPLE_DOCS: 'a file holds one YAML document',
  NON_STRING_KEY: 'a key must be text. Put a value that starts with "{" or "[" in quotes.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
}

/** A document's value, the same with every scalar as the text that was typed, and the way back to its lines. */
interface Yaml {
  value: unknown
  typed: unknown
  locate(path: KeyPath, atKey?: boolean): Place
}

/** Reads YAML or JSON. A repeated key is added to `faults`; text that does not parse is thrown. */
export function readYaml(file: string, maxBytes: number, faults: Fault[]): Yaml {
  const lineCounter = new LineCounter()
  // The parser's own search for repeated keys takes the square of their number.
  const options = { lineCounter, merge: true, prettyErrors: false, stringKeys: true, uniqueKeys: false }
  const document = parseDocument(readUserText(file, maxBytes), options)
  const placeAt = (offset = 0): Place => {
    const { line, col } = lineCounter.linePos(offset)
    return { file, line, column: col }
  }
  const problems = [...document.errors, ...document.warnings].slice(0, 10)
  if (problems.length > 0)
    throw new ConfigError(
      problems.map(({ code, pos, message }) => ({ ...placeAt(pos[0]), message: WORDING[code] ?? message })),
    )
  const faultAt = (node: Node, message: string): Fault => ({ ...placeAt(node.range?.[0]), message })
  for (const key of repeatedKeys(document)) faults.push(faultAt(key, `the key "${key}" is repeated`))
  expandAliases(document, faultAt)
  try {
    const plain = document.toJS()
    visit(document, { Scalar: (_, scalar) => void Object.assign(scalar, { value: scalar.source }) })
    return {
      value: plain,
      typed: document.toJS(),
      locate: (path, atKey) => placeAt(offsetOf(document, path, atKey ?? false)),
    }
  } catch (error) {
    throw new ConfigError({ file, message: messageOf(error) })
  }
}

export function readYamlRows(file: string, maxBytes: number): Omit<Yaml, 'typed'> {
  const faults: Fault[] = []
  const { value, typed, locate } = readYaml(file, maxBytes, faults)
  if (faults.length > 0) throw new ConfigError(faults.slice(0, 10))
  return { value: asWritten(value, typed), locate }
}

/** Keeps as text each scalar that would not be written back as it was typed, such as `007` or `1.10`. */
export function asWritten(value: unknown, typed: unknown): unknown {
  if (Array.isArray(value)) return value.map((item, index) => asWritten(item, (typed as unknown[])[index]))
  if (isObject(value) && isObject(typed))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asWritten(item, typed[key])]))
  return value === null || String(value) === typed ? value : typed
}

function repeatedKeys(document: Document): Node[] {
  const repeated: Node[] = []
  visit(document, {
    Map: (_, { items }) => {
      const seen = new Set<unknown>()
      for (const { key } of items) {
        if (!isScalar(key) || key.source === '<<') continue
        if (seen.has(key.source)) repeated.push(key)
        seen.add(key.source)
      }
    },
  })
  return repeated
}

/** Puts what each alias stands for in its place, so that the limits hold for the value and not just for its text. */
function expandAliases(document: Document, faultAt: (node: Node, message: string) => Fault): void {
  const anchors = new Map<string, Node>()
  const seen = new Set<Node>()
  let values = 0
  visit(document, {
    Node: (_, node, path) => {
      const refuse = (message: string): never => {
        throw new ConfigError(faultAt(node, message))
      }
      if (++values > MAX_VALUES) refuse(`with its aliases, the file has over ${MAX_VALUES} values`)
      if (path.length > MAX_DEPTH && path.filter(isNode).length > MAX_DEPTH) refuse(TOO_DEEP)
      if (isAlias(node)) {
        const target = anchors.get(node.source) ?? refuse(`no anchor &${node.source} comes before this alias`)
        if (path.includes(target)) refuse(`*${node.source} is part of the value that it stands for`)
        return Object.assign(Object.create(target), { range: node.range, anchor: undefined })
      }
      if (node.anchor && !seen.has(node)) anchors.set(node.anchor, node)
      if (node.anchor) seen.add(node)
      return undefined
    },
  })
}

/** The offset of the deepest node on the path. */
function offsetOf(document: Document, path: KeyPath, atKey: boolean): number {
  let node: unknown = document.contents
  let offset = 0
  for (const [depth, step] of path.entries()) {
    const pair = isMap(node)
      ? node.items.findLast(({ key }) => isScalar(key) && key.source === String(step))
      : undefined
    node = isSeq(node) ? node.items[Number(step)] : pair?.value
    const shown = pair && (atKey || depth < path.length - 1 || !isScalar(node)) ? pair.key : node
    if (!isNode(shown)) break
    offset = shown.range?.[0] ?? offset
  }
  return offset
}
