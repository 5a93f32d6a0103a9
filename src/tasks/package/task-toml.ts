import { parse, TomlError } from 'smol-toml'
import type { Static } from 'typebox'
import type { Place } from '../../contracts/faults.ts'
import type { ResourceLimits } from '../../contracts/isolation.ts'
import { size, text } from '../../contracts/schema-parts.ts'
import { ConfigError } from '../../input/errors.ts'
import { MIB, parseSize } from '../../input/sizes.ts'
import { readUserText } from '../../input/user-files.ts'
import { type KeyPath, violations } from '../../input/validate.ts'
import { bansNetwork, unhonouredKeys } from './unhonoured.ts'

const DEFAULT_SECONDS = 600

const timed = {
  type: 'object',
  // A near miss would otherwise pass as a key of the author's own, and the default would hold.
  propertyNames: { not: { pattern: '^time_?out(_?(s|secs|seconds?|ms)|[Ss]ec)?$' }, expected: 'spelt "timeout_sec"' },
  properties: { timeout_sec: { type: 'number', exclusiveMinimum: 0, expected: 'a number of seconds above 0' } },
} as const

const env = { type: 'object', additionalProperties: { type: 'string', expected: 'text, in quotes' } } as const

const megabytes = { type: 'number', exclusiveMinimum: 0, expected: 'a number of megabytes above 0' } as const
const resources = {
  cpus: { type: 'number', exclusiveMinimum: 0, expected: 'a number above 0' },
  memory_mb: megabytes,
  storage_mb: megabytes,
  memory: size,
  storage: size,
} as const

/** Other keys are Harbor's or the author's own, and pass. */
const schema = {
  type: 'object',
  properties: {
    agent: timed,
    verifier: { ...timed, properties: { ...timed.properties, env } },
    environment: { type: 'object', properties: { env, workdir: text, docker_image: text, ...resources } },
    solution: { type: 'object', properties: { env } },
    canonical_refs: { type: 'object', additionalProperties: { type: 'string', minLength: 1, expected: 'text' } },
  },
} as const

export interface TaskToml {
  agentSeconds: number
  verifierSeconds: number
  resources: ResourceLimits
  /** A ready image, for a package with no Dockerfile. */
  image?: string
  workdir?: string
  agentEnv: Record<string, string>
  verifierEnv: Record<string, string>
  solutionEnv: Record<string, string>
  canonicalRefs: string[]
  bansNetwork: { agent: boolean; verifier: boolean }
  /** Why it cannot be run as it declares, if so. */
  refusal: string | null
}

export function readTaskToml(file: string): TaskToml {
  const source = readUserText(file)
  let table: Static<typeof schema>
  try {
    table = parse(source)
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    throw new ConfigError({ file, line: error.line, column: error.column, message: error.message.split('\n')[0] ?? '' })
  }
  const faults = violations(schema, table).map(({ path, message }) => ({ file, ...placeOf(source, path), message }))
  if (faults.length > 0) throw new ConfigError(faults)
  return {
    agentSeconds: table.agent?.timeout_sec ?? DEFAULT_SECONDS,
    verifierSeconds: table.verifier?.timeout_sec ?? DEFAULT_SECONDS,
    resources: resourcesOf(table.environment ?? {}),
    image: table.environment?.docker_image,
    workdir: table.environment?.workdir,
    agentEnv: table.environment?.env ?? {},
    verifierEnv: { ...table.environment?.env, ...table.verifier?.env },
    solutionEnv: table.solution?.env ?? {},
    canonicalRefs: Object.values(table.canonical_refs ?? {}),
    bansNetwork: { agent: bansNetwork(table, 'agent'), verifier: bansNetwork(table, 'verifier') },
    refusal: unhonouredKeys(table),
  }
}

/** Only those that are declared. `memory` and `storage` are Harbor's earlier keys. */
function resourcesOf(declared: NonNullable<Static<typeof schema>['environment']>): ResourceLimits {
  const bytesOf = (megabytes?: number, written?: string): number | undefined => {
    if (megabytes) return Math.ceil(megabytes * MIB)
    return written ? parseSize(written) : undefined
  }
  const memory = bytesOf(declared.memory_mb, declared.memory)
  const disk = bytesOf(declared.storage_mb, declared.storage)
  return { ...(memory && { memory }), ...(disk && { disk }), ...(declared.cpus && { cpus: declared.cpus }) }
}

/** The parser keeps no positions, so this takes the first line with the key after its table's header. */
function placeOf(source: string, [table, key]: KeyPath): Place {
  const lines = source.split('\n').map((line) => line.trim())
  const header = lines.findIndex((line) => line.startsWith(`[${table}]`))
  const line = lines.findIndex((line, index) => index > header && line.startsWith(String(key ?? table)))
  return line === -1 ? {} : { line: line + 1, column: 1 }
}
