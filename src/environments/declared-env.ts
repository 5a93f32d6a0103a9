import type { Log } from '../contracts/context.ts'
import { hostSecrets } from './host-secrets.ts'

export const REFERENCE = /^\$\{(\w+)(?::-(.*))?\}$/s
const EMBEDDED = /\$\{(\w+)(?::-([^}]*))?\}/g

/**
 * The values of an `env` table in `task.toml`. A package cannot grant itself a variable of the host's: `${NAME}` reads
 * only a secret that the suite grants, and is otherwise left unset and logged. PATH comes apart, since it goes
 * in front of the host's.
 */
export function declaredEnv(
  table: Record<string, string>,
  secrets: string[],
  rewrite: (text: string) => string,
  log: Log,
): { env: Record<string, string>; path: string[] } {
  const env: Record<string, string> = {}
  for (const [key, written] of Object.entries(table)) {
    const [, name, fallback] = REFERENCE.exec(written) ?? []
    const literal = name ? fallback : written
    if (name && secrets.includes(name)) env[key] = hostSecrets([name])[name] ?? ''
    else if (literal !== undefined) env[key] = rewrite(literal)
    else log.write(`${key} is unset: no secret ${name} is granted\n`)
  }
  const { PATH = '', ...others } = env
  return { env: others, path: PATH.split(':').filter(Boolean) }
}

/** Fills in each `${NAME}` of a text from the granted secrets, or else with its default. */
export function fillInSecrets(text: string, secrets: string[]): string {
  const granted = hostSecrets(secrets)
  return text.replace(EMBEDDED, (_, name: string, fallback = '') => (secrets.includes(name) ? granted[name] : fallback))
}

/** The names in a text that have no default, and are not granted. */
export function secretsNeededBy(text: string, secrets: string[]): string[] {
  const needed = [...text.matchAll(EMBEDDED)].flatMap(([, name = '', fallback]) => (fallback === undefined ? name : []))
  return needed.filter((name) => !secrets.includes(name))
}
