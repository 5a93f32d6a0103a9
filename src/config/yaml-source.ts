import type { Fault } from '../contracts/faults.ts'
import { isObject } from '../input/json.ts'
import { asWritten, readYaml } from '../input/yaml.ts'
import type { Source } from './source.ts'

const MAX_CONFIG_BYTES = 1024 * 1024
/** Values that are text whatever they look like: `007`, `1.10` and `no` arrive as typed. */
const AS_TYPED = new Set(
  'env command name profile instruction equals contains matches where good_answer bad_answer headers setup ready'.split(
    ' ',
  ),
)

/** Reads YAML or JSON. A repeated key is added to `faults`; text that does not parse is thrown. */
export function readYamlSource(file: string, faults: Fault[]): Source {
  const { value, typed, locate } = readYaml(file, MAX_CONFIG_BYTES, faults)
  return { value: keepTypedText(value, typed), locate }
}

/** Walks a value beside the same document read as nothing but text, and takes that text where it is wanted. */
function keepTypedText(value: unknown, typed: unknown, parent = ''): unknown {
  if (Array.isArray(value) && Array.isArray(typed)) return value.map((item, i) => keepTypedText(item, typed[i]))
  if (!isObject(value) || !isObject(typed)) return value
  const entries = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
    if (['agents', 'treatments', 'scorers', 'services', 'mcp_servers'].includes(parent))
      return [[key, keepTypedText(item ?? {}, typed[key])]]
    // Keys that start with `x-` hold anchors, and `$schema` is for editors.
    if (key.startsWith('x-') || key === '$schema') return []
    if (key === 'options' || key === 'json_schema') return [[key, item]]
    if (key === 'dataset') return [[key, asWritten(item, typed[key])]]
    return [[key, AS_TYPED.has(key) && item !== null ? typed[key] : keepTypedText(item, typed[key], key)]]
  })
  return Object.fromEntries(entries)
}
