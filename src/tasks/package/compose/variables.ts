// The variables of a compose file. None comes from the host.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import type { EnvironmentSettings } from '../../../contracts/task-toml.ts'
import { REFERENCE } from '../../../environments/declared-env.ts'
import { MIB } from '../../../input/sizes.ts'
import { readUserText } from '../../../input/user-files.ts'
import { interpolate, type Variables } from './interpolate.ts'

/** Stands for the image of `main`. */
const MAIN_IMAGE = 'hb__main'
/** Stands for the host's side of one of Harbor's log folders, which `main` has in any case. */
export const OWN_LOGS = '/harbor'

export interface Scope {
  values: Variables
  /** The task's variables that read a secret, as `task.toml` has them. */
  references: Record<string, string>
}

/** Harbor's own, over the task's, over those of the folder's `.env`. */
export function scopeOf(folder: string, { env, image, resources }: EnvironmentSettings): Scope {
  const file = join(folder, '.env')
  const declared = Object.entries(env).map(([name, value]) => {
    const [isReference, , fallback] = REFERENCE.exec(value) ?? []
    return [name, isReference ? fallback : value]
  })
  const logs = Object.entries({ VERIFIER_LOGS: 'verifier', AGENT_LOGS: 'agent', ARTIFACTS: 'artifacts' })
  const values = {
    // Harbor's converter for Terminal-Bench writes this one.
    TEST_DIR: '/tests',
    ...(existsSync(file) && readEnvFile(file, {})),
    ...Object.fromEntries(declared),
    CONTEXT_DIR: '.',
    MAIN_IMAGE_NAME: MAIN_IMAGE,
    PREBUILT_IMAGE_NAME: image ?? undefined,
    CPUS: resources.cpus?.toString(),
    MEMORY: resources.memory ? `${resources.memory / MIB}M` : undefined,
    ...Object.fromEntries(logs.map(([name, log]) => [`HOST_${name}_PATH`, `${OWN_LOGS}/logs/${log}`])),
    ...Object.fromEntries(logs.map(([name, log]) => [`ENV_${name}_PATH`, `/logs/${log}`])),
  }
  return { values, references: Object.fromEntries(Object.entries(env).filter(([, value]) => REFERENCE.test(value))) }
}

/** The value of a service's variable. One that would only pass on the host's stays `${NAME}`, for a granted secret to fill. */
export function valueIn(written: string, { values, references }: Scope): string {
  const [, name, fallback] = REFERENCE.exec(written.replace(/^\$(\w+)$/, '$${$1}')) ?? []
  if (name === undefined || fallback?.includes('}')) return interpolate(written, values)
  if (Object.hasOwn(references, name)) return references[name] as string
  if (values[name] !== undefined) return interpolate(written, values)
  return fallback === undefined ? `\${${name}}` : `\${${name}:-${interpolate(fallback, values)}}`
}

export function readEnvFile(file: string, outer: Variables): Record<string, string> {
  const source = readUserText(file)
  const written = parseEnv(source) as Record<string, string>
  const read: Record<string, string> = {}
  // In the file's order, since a line may use those above it. Single quotes keep a value as it is.
  for (const [, name = '', quote] of source.matchAll(/^\s*(?:export\s+)?([\w.-]+)\s*=[ \t]*(')?/gm)) {
    const value = written[name]
    if (value !== undefined) read[name] = quote ? value : interpolate(value, { ...read, ...outer })
  }
  return read
}
