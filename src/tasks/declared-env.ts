import type { Evidence } from '../contracts/context.ts'
import { hostSecrets } from '../environments/host-secrets.ts'

const REFERENCE = /^\$\{(\w+)(?::-(.*))?\}$/s

/**
 * The values of an `env` table in `task.toml`. A package cannot grant itself a variable of the host's: `${NAME}` reads
 * only a secret that the suite grants, and is otherwise left unset and logged.
 */
export function declaredEnv(
  table: Record<string, string>,
  secrets: string[],
  rewrite: (text: string) => string,
  evidence: Evidence,
): Record<string, string> {
  const env: Record<string, string> = {}
  for (const [key, written] of Object.entries(table)) {
    const [, name, fallback] = REFERENCE.exec(written) ?? []
    const literal = name ? fallback : written
    if (name && secrets.includes(name)) env[key] = hostSecrets([name])[name] ?? ''
    else if (literal !== undefined) env[key] = rewrite(literal)
    else evidence.log('unset-variables.log').write(`${key} is unset: no secret ${name} is granted\n`)
  }
  return env
}
