import { cpSync } from 'node:fs'
import { basename } from 'node:path'

/** Copies a skill, or a folder of them, with files in place of its links. Node 24 follows links only when it has a filter. */
export function copySkills(from: string, to: string): void {
  cpSync(from, to, { recursive: true, dereference: true, filter: (path) => basename(path) !== '.git' })
}
