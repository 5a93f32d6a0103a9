import { parseDocument } from 'yaml'
import { ConfigError, messageOf } from '../../../input/errors.ts'
import { asObject, isObject } from '../../../input/json.ts'
import { readUserText } from '../../../input/user-files.ts'
import { violations } from '../../../input/validate.ts'
import { interpolate } from './interpolate.ts'
import { type ComposeTable, composeSchema } from './schema.ts'
import type { Scope } from './variables.ts'

/** A compose file with its variables filled in, but for those of each service's `environment`. */
export function readComposeFile(file: string, { values }: Scope): ComposeTable {
  const fill = (value: unknown, path: string[]): unknown => {
    if (path.length === 3 && path[2] === 'environment') return value
    if (typeof value === 'string') return interpolate(value, values)
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, String(index)]))
    if (!isObject(value)) return value
    // Keys that start with `x-` hold anchors, unless they name a service or a volume.
    const own = Object.entries(value).filter(([key]) => path.length === 1 || !key.startsWith('x-'))
    return Object.fromEntries(own.map(([key, item]) => [key, fill(item, [...path, key])]))
  }
  const table = fill(parseYaml(file) ?? {}, [])
  const faults = violations(composeSchema, table)
  if (faults.length > 0) throw new ConfigError(faults.map(({ message }) => message).join('; '))
  const services = Object.entries(asObject(asObject(table).services) as ComposeTable['services'])
  // Harbor chooses no profile, so a service that has one never starts.
  const started = services.filter(([name, { profiles = [] }]) => name === 'main' || profiles.length === 0)
  return { ...asObject(table), services: { main: {}, ...Object.fromEntries(started) } }
}

function parseYaml(file: string): unknown {
  const document = parseDocument(readUserText(file), { merge: true })
  // A tag such as `!reset` is only a warning to the parser.
  const [problem] = [...document.errors, ...document.warnings]
  try {
    if (problem) throw problem
    const value: unknown = document.toJS()
    // This throws for an alias inside its own anchor.
    return JSON.parse(JSON.stringify(value))
  } catch (error) {
    throw new ConfigError(messageOf(error).replace(/:?\n.*/s, ''))
  }
}
