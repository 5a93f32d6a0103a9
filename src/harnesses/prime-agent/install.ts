import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { asObject, parseObject } from '../../contracts/json.ts'
import { installationOf } from '../../isolation/index.ts'
import { ancestors } from '../../isolation/paths.ts'

/** Prime's own package, which a program that only acts like Prime does not have. A launcher script is seen through. */
export function findPackage(programs: string[]): string | null {
  const files = programs.flatMap((program) => [realpathSync(program), ...installationOf(program).files])
  return [...new Set(files.flatMap((file) => ancestors(dirname(file))))].find(isPrimePackage) ?? null
}

/** The skills in the first of these folders that has any, by the name that a treatment uses. */
export function skillsIn(folders: string[]): Record<string, string> {
  const folder = folders.find((candidate) => existsSync(join(candidate, 'agent-message', 'SKILL.md')))
  if (!folder) return {}
  const names = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'SKILL.md')))
  return Object.fromEntries(names.map((name) => [`prime:${name}`, join(folder, name)]))
}

function isPrimePackage(folder: string): boolean {
  const manifest = join(folder, 'package.json')
  return existsSync(manifest) && asObject(parseObject(readFileSync(manifest, 'utf8'))?.piConfig).name === 'prime-agent'
}
