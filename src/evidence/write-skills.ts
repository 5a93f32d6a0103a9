import { copyFileSync, existsSync, linkSync, mkdirSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import type { Skill, SkillFile } from '../contracts/plan.ts'
import { isWithin } from '../files/paths.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { SKILL_FILE } from './skill.ts'

/** The variables that Claude Code fills in as it loads a plugin's skill, with the path that follows. */
const PLACEHOLDER = /\$\{?CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}?(?=(["']?)(\/[\p{L}\p{N}_@+./-]*[\p{L}\p{N}_/]))/gu

export function writeSkills(skills: Skill[], folder: string, seenFolder: string): void {
  mkdirSync(folder, { recursive: true })
  for (const [target, { file }] of layOut(skills, folder)) {
    mkdirSync(dirname(target), { recursive: true })
    if (!skills.some(({ name }) => target === join(folder, name, SKILL_FILE))) copyFileSync(file, target)
  }
  for (const skill of skills) {
    const file = join(folder, skill.name, SKILL_FILE)
    writeFileSync(file, fillPlaceholders(skill, join(folder, skill.name), join(seenFolder, skill.name)))
    // The first read will move this access time.
    utimesSync(file, 0, new Date())
  }
}

export function writeLinks(installed: Skill[], home: string, folder: string): void {
  const source = dirname(installed[0]?.folder ?? '')
  for (const [target, { file }] of layOut(installed, folder)) {
    if (!isWithin(target, home) || existsSync(target))
      throw new InvalidTrial('staging_failed', `a skill needs ${file}, which has no place in the agent's HOME`)
    mkdirSync(dirname(target), { recursive: true })
    linkSync(join(source, relative(folder, target)), target)
  }
}

/** Each file by the place of its copy. Skills may share a file, or point into each other. */
function layOut(skills: Skill[], folder: string): Map<string, SkillFile> {
  return new Map(skills.flatMap(({ name, files }) => files.map((file) => [join(folder, name, file.path), file])))
}

/** A variable stays as it is unless it leads to a file, since a skill may be teaching its use. */
function fillPlaceholders({ text, pluginRoot }: Skill, host: string, seen: string): string {
  return text.replace(PLACEHOLDER, (written, variable: string, _quote: string, path: string) => {
    const base = variable === 'SKILL_DIR' ? '.' : pluginRoot
    return base && existsSync(join(host, base, path)) ? join(seen, base) : written
  })
}
