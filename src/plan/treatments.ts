import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { escapePath } from 'tinyglobby'
import type { Skill, Treatment } from '../contracts/plan.ts'
import type { TreatmentConfig } from '../contracts/suite-schema.ts'
import type { Task } from '../contracts/task.ts'
import { readSkill } from '../evidence/skill.ts'
import { absolute } from '../files/absolute.ts'
import { digestOf } from '../files/digest.ts'
import { isWithin } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { readUserText } from '../input/user-files.ts'
import { suggest } from '../input/validate.ts'
import type { Arm } from './agents.ts'
import { baseOf, matchPaths, shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import type { PlannedTask } from './tasks.ts'

const TASK = '{task}'

/** An arm's treatment as it applies to each task. Unless it names `{task}`, that is the same one for all. */
export async function planTreatments(arm: Arm, tasks: PlannedTask[], planning: SuitePlanning): Promise<Treatment[]> {
  const declared = planning.treatments[arm.treatment] ?? {}
  const varies = [...(declared.skills ?? []), declared.instruction_file].some((path) => path?.includes(TASK))
  const planned: Treatment[] = []
  for (const { task } of tasks) {
    planned.push((!varies && planned[0]) || (await planTreatment(declared, arm, task, planning)))
  }
  return planned
}

async function planTreatment(
  declared: TreatmentConfig,
  arm: Arm,
  task: Task,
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
  const linked = listed.flatMap(({ folder, pins }) => pins.filter(({ file }) => !isWithin(file, folder)))
  for (const { file } of linked) for (const paths of [planning.hidden, planning.dependencies]) paths.add(file)
  const digest = digestOf([
    listed.map(({ name, digest }) => [name, digest]),
    instruction,
    declared.env ?? {},
    declared.options ?? {},
  ])
  return { name: arm.treatment, skills: listed, instruction, digest }
}

function skillFolders(reference: string, { agent, harness }: Arm, task: Task, planning: SuitePlanning): string[] {
  if (reference.startsWith('aec:')) return [namedSkill(reference, shippedSkills(), 'this package')]
  if (reference.startsWith('prime:')) {
    return harness.free ? [] : [namedSkill(reference, agent.installation.skills ?? {}, `the agent "${agent.name}"`)]
  }
  const base = planning.declaration.folderOf('treatments')
  const plain = withTask(reference, task)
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

function namedSkill(reference: string, folders: Record<string, string>, owner: string): string {
  const folder = folders[reference]
  if (folder) return folder
  throw new ConfigError(`${owner} has no skill "${reference}".${suggest(reference, Object.keys(folders))}`)
}

function shippedSkills(): Record<string, string> {
  const folder = ownPath('assets', 'skills')
  return Object.fromEntries(readdirSync(folder).map((name) => [`aec:${name}`, join(folder, name)]))
}

function readInstruction(reference: string, task: Task, planning: SuitePlanning): string {
  const file = absolute(planning.declaration.folderOf('treatments'), withTask(reference, task))
  if (!existsSync(file)) throw new ConfigError(`"${reference}" does not exist (looked at ${shown(file)})`)
  planning.dependencies.add(file)
  planning.hidden.add(file)
  const text = readUserText(file).trim()
  if (!text) throw new ConfigError({ file, message: 'is empty' })
  return text
}

function withTask(reference: string, task: Task, quote = (folder: string): string => folder): string {
  if (!reference.includes(TASK)) return reference
  const { folder } = task
  if (!folder) throw new ConfigError(`${TASK} means a package's folder, and "${task.id.split('/')[0]}" is a world`)
  return reference.replaceAll(TASK, () => quote(folder))
}
