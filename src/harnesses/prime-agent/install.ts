import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'

/** The skills in the first of these folders that has any, by the name that a treatment uses. */
export function skillsIn(folders: string[]): Record<string, string> {
  const folder = folders.find((candidate) => existsSync(join(candidate, 'agent-message', 'SKILL.md')))
  if (!folder) return {}
  const names = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'SKILL.md')))
  return Object.fromEntries(names.map((name) => [`prime:${name}`, join(folder, name)]))
}
