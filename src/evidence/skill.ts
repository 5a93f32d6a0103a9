import { statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import type { Skill, SkillFile } from '../contracts/plan.ts'
import { digestOf } from '../files/digest.ts'
import { filesThroughLinks } from '../files/linked-files.ts'
import { isWithin, list, trace } from '../files/paths.ts'
import { pin } from '../files/pins.ts'
import { readUserText } from '../input/user-files.ts'
import { readSkillHeader } from './skill-header.ts'

export const SKILL_FILE = 'SKILL.md'

/** Reads a skill's own folder. */
export function readSkill(folder: string): Skill {
  const entry = entryOf(folder) ?? SKILL_FILE
  const { departures, ...header } = readSkillHeader(join(folder, entry), readUserText(join(folder, entry)))
  if (entry !== SKILL_FILE) departures.push(`its file should be named ${SKILL_FILE}, as the installed copy is`)
  const files = [...offeredFiles(folder)].map(([path, real]) => skillFile(path === entry ? SKILL_FILE : path, real))
  return withFiles({ ...header, folder, departures, pluginRoot: null }, files)
}

/** The skills among a folder's subfolders. */
export function readSkillsIn(parent: string): Skill[] {
  const folders = list(parent).map(({ name }) => join(parent, name))
  return folders.filter(entryOf).map(readSkill)
}

/** The skill with these files, and the digest that they give it. */
export function withFiles(skill: Omit<Skill, 'files' | 'digest'>, files: SkillFile[]): Skill {
  // An agent is given the text of `SKILL.md`, however that was saved.
  const digests = files.map(({ path, digest }) => [path.normalize(), path === SKILL_FILE ? skill.text : digest])
  return { ...skill, files, digest: digestOf(Object.fromEntries(digests)) }
}

export function skillFile(path: string, real: string): SkillFile {
  return { ...pin(real), path, bytes: statSync(real).size }
}

/** The real place of each file below a folder, by its path there, but for the `evals/` of any skill. */
export function offeredFiles(folder: string): Map<string, string> {
  const withheld: string[] = []
  const files = filesThroughLinks(folder, (path) => {
    const isWithheld = isEvals(join(folder, path))
    if (isWithheld) withheld.push(trace(join(folder, path)).real)
    return isWithheld
  })
  // A link may lead there by another name.
  return new Map([...files].filter(([, real]) => !withheld.some((evals) => isWithin(real, evals))))
}

/** True for the folder in which a skill's author keeps its test cases, with their expected outputs. */
export function isEvals(path: string): boolean {
  return basename(path) === 'evals' && entryOf(dirname(path)) !== undefined
}

/** The specification's validator also takes the name in lower case. */
export function entryOf(folder: string): string | undefined {
  const names = list(folder).map(({ name }) => name)
  return [SKILL_FILE, 'skill.md'].find((name) => names.includes(name))
}
