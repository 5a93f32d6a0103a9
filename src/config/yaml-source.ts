import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type YAMLError,
} from 'yaml'
import { ConfigError, type Fault, messageOf, type Place } from '../contracts/errors.ts'
import { isObject, type JsonObject } from '../contracts/json.ts'
import { readUserText } from '../contracts/user-files.ts'
import type { KeyPath } from '../contracts/validate.ts'
import type { Source } from './source.ts'

const MAX_CONFIG_BYTES = 1024 * 1024
const MAX_ALIASES = 10_000
/** Values that are text whatever they look like: `007`, `1.10` and `no` arrive as typed. */
const AS_TYPED = new Set(['env', 'command', 'name', 'profile', 'instruction'])

/** Reads YAML or JSON. A repeated key is added to `faults`; text that does not parse is thrown. */
export function readYamlSource(file: string, faults: Fault[]): Source {
  const text = readUserText(file, MAX_CONFIG_BYTES)
  const lineCounter = new LineCounter()
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false })
  const placeAt = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset)
    return { file, line, column: col }
  }
  const describe = ({ code, pos, message }: YAMLError): Fault => {
    const key = /^["']?(.*?)["']?\s*:/.exec(text.slice(pos[0], pos[0] + 200))?.[1]
    if (code === 'DUPLICATE_KEY') return { ...placeAt(pos[0]), message: `the key "${key}" is repeated` }
    return { ...placeAt(pos[0]), message: code === 'MULTIPLE_DOCS' ? 'a file holds one YAML document' : message }
  }
  const problems = [...document.errors, ...document.warnings]
  if (problems.some(({ code }) => code !== 'DUPLICATE_KEY')) throw new ConfigError(problems.slice(0, 10).map(describe))
  faults.push(...problems.map(describe))
  try {
    const options = { maxAliasCount: MAX_ALIASES }
    const typed = parseDocument(text, { schema: 'failsafe', merge: true, logLevel: 'silent' }).toJS(options)
    const value = keepTypedText(document.toJS(options), typed)
    return { value, locate: (path, atKey) => placeAt(offsetOf(document, path, atKey ?? false)) }
  } catch (error) {
    throw new ConfigError({ file, message: messageOf(error) })
  }
}

/** Walks a value beside the same document read as nothing but text, and takes that text where it is wanted. */
function keepTypedText(value: unknown, typed: unknown, parent = ''): unknown {
  if (Array.isArray(value) && Array.isArray(typed)) return value.map((item, i) => keepTypedText(item, typed[i]))
  if (!isObject(value) || !isObject(typed)) return value
  const entries = Object.entries(value).flatMap(([key, item], index): [string, unknown][] => {
    const name = typedKey(key, index, typed)
    if (parent === 'agents' || parent === 'treatments') return [[name, keepTypedText(item ?? {}, typed[name])]]
    // Keys that start with `x-` hold anchors.
    if (key.startsWith('x-')) return []
    if (key === 'options') return [[key, item]]
    return [[key, AS_TYPED.has(key) && item !== null ? typed[name] : keepTypedText(item, typed[name], key)]]
  })
  return Object.fromEntries(entries)
}

/** To YAML a name such as `1.10` or `True` is a number or a flag, so it stands under another key in the text. */
function typedKey(key: string, index: number, typed: JsonObject): string {
  if (key in typed) return key
  const keys = Object.keys(typed)
  return keys.find((candidate) => Number(candidate) === Number(key)) ?? keys[index] ?? key
}

/** The offset of the deepest node on the path. */
function offsetOf(document: Document, path: KeyPath, atKey: boolean): number {
  let node: unknown = document.contents
  let offset = 0
  for (const [depth, step] of path.entries()) {
    if (isAlias(node)) node = node.resolve(document)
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
