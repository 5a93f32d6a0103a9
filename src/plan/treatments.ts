import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { escapePath } from 'tinyglobby'
import { ConfigError } from '../contracts/errors.ts'
import { ownPath } from '../contracts/own-package.ts'
import type { Skill, Treatment } from '../contracts/plan.ts'
import type { TreatmentConfig } from '../contracts/suite-schema.ts'
import type { Task } from '../contracts/task.ts'
import { readUserText } from '../contracts/user-files.ts'
import { suggest } from '../contracts/validate.ts'
import { digestOf } from '../evidence/digest.ts'
import { readSkill } from '../evidence/skill.ts'
import type { Arm } from './agents.ts'
import { absolute, baseOf, matchPaths, shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'

const TASK = '{task}'

export function dependsOnTask({ skills = [], instruction_file = '' }: TreatmentConfig): boolean {
  return [...skills, instruction_file].some((path) => path.includes(TASK))
}

/** A treatment as it applies to one arm, and to one task if it names `{task}`. */
export async function planTreatment(
  declared: TreatmentConfig,
  arm: Arm,
  task: Task | null,
  planning: SuitePlanning,
): Promise<Treatment> {
  const path = ['treatments', arm.treatment]
  const skills = new Map<string, Skill>()
  for (const [index, reference] of (declared.skills ?? []).entries()) {
    const at = [...path, 'skills', index]
    for (const folder of (await planning.check(at, () => skillFolders(reference, arm, task, planning))) ?? []) {
      const skill = await planning.check(at, () => planning.shared.once(`skill ${folder}`, () => readSkill(folder)))
      const other = skill && skills.get(skill.name)
      if (other && other.folder !== folder)
        planning.fault(at, `two skills are named "${other.name}": ${shown(other.folder)} and ${shown(folder)}`)
      else if (skill) skills.set(skill.name, skill)
    }
  }
  const file = declared.instruction_file
  const fromFile =
    file && (await planning.check([...path, 'instruction_file'], () => readInstruction(file, task, planning)))
  const instruction = [declared.instruction?.trim(), fromFile].filter(Boolean).join('\n\n') || null
  const listed = [...skills.values()]
  const digest = digestOf([
    listed.map(({ name, digest }) => [name, digest]),
    instruction,
    declared.env ?? {},
    declared.options ?? {},
  ])
  return { name: arm.treatment, skills: listed, instruction, digest }
}

function skillFolders(
  reference: string,
  { agent, harness }: Arm,
  task: Task | null,
  planning: SuitePlanning,
): string[] {
  const [, owner, name = ''] = /^(aec|prime):(.*)/.exec(reference) ?? []
  if (owner === 'prime' && harness.free) return []
  if (owner) {
    const shipped = owner === 'aec' ? shippedSkills() : (agent.installation.skills ?? {})
    const folder = shipped[name] ?? shipped[reference]
    if (folder) return [folder]
    throw new ConfigError(
      `the agent "${agent.name}" has no skill "${reference}".${suggest(name, Object.keys(shipped))}`,
    )
  }
  const base = planning.declaration.folderOf('treatments')
  const plain = withTask(reference, task, (folder) => folder)
  const pattern = existsSync(absolute(base, plain)) ? plain : withTask(reference, task, escapePath)
  const folders = matchPaths(base, pattern)
    .map((match) => match.replace(/\/SKILL\.md$/, ''))
    .filter((match) => statSync(match).isDirectory())
  if (folders.length === 0)
    throw new ConfigError(`"${reference}" matches no skill folder (looked at ${shown(absolute(base, plain))})`)
  planning.dependencies.add(baseOf(base, plain))
  // The control must not find them under a mount.
  for (const folder of folders) planning.hidden.add(folder)
  return folders
}

function shippedSkills(): Record<string, string> {
  const folder = ownPath('assets', 'skills')
  return Object.fromEntries(readdirSync(folder).map((name) => [name, join(folder, name)]))
}

function readInstruction(reference: string, task: Task | null, planning: SuitePlanning): string {
  const file = absolute(
    planning.declaration.folderOf('treatments'),
    withTask(reference, task, (folder) => folder),
  )
  if (!existsSync(file)) throw new ConfigError(`"${reference}" does not exist (looked at ${shown(file)})`)
  planning.dependencies.add(file)
  planning.hidden.add(file)
  const text = readUserText(file).trim()
  if (!text) throw new ConfigError({ file, message: 'is empty' })
  return text
}

function withTask(reference: string, task: Task | null, quote: (folder: string) => string): string {
  if (!reference.includes(TASK)) return reference
  const folder = task?.folder
  if (!folder) throw new ConfigError(`${TASK} means a package's folder, and "${task?.id.split('/')[0]}" is a world`)
  return reference.replaceAll(TASK, () => quote(folder))
}
