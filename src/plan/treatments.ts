import { existsSync } from 'node:fs'
import type { TreatmentConfig } from '../contracts/agent-schema.ts'
import type { Skill, TaskSetup, Treatment } from '../contracts/plan.ts'
import type { Task } from '../contracts/task.ts'
import { digestOf } from '../files/digest.ts'
import { isWithin, trace } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { readUserText } from '../input/user-files.ts'
import type { Arm } from './agents.ts'
import { shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { privatePaths } from './private-files.ts'
import { isOutside } from './skill-references.ts'
import { checkTogether, planSkill, skillFolders } from './treatment-skills.ts'
import { pathOf, TASK, variesByTask } from './withheld.ts'

/** An arm's treatment as it applies to each task. Unless it names `{task}`, that is the same one for all. */
export async function planTreatments(arm: Arm, tasks: TaskSetup[], planning: SuitePlanning): Promise<Treatment[]> {
  // Noted before any treatment's files join the hidden paths.
  privatePaths(planning)
  const declared = planning.treatments[arm.treatment] ?? {}
  const planned: Treatment[] = []
  for (const { task } of tasks) {
    planned.push((!variesByTask(declared) && planned[0]) || (await planTreatment(declared, arm, task, planning)))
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
    const folders = await planning.check(at, () => skillFolders(reference, arm, folderFor(reference, task), planning))
    for (const folder of folders ?? []) {
      const skill = await planning.check(at, () => planSkill(folder, arm.treatment, task.folder ?? undefined, planning))
      const other =
        skill && (skills.get(skill.name) ?? [...skills.values()].find((one) => one.listedAs === skill.listedAs))
      if (other && other.folder !== folder)
        planning.fault(at, `two skills are named "${other.listedAs}": ${shown(other.folder)} and ${shown(folder)}`)
      else if (skill) skills.set(skill.name, skill)
    }
  }
  const file = declared.instruction_file
  const fromFile =
    file && (await planning.check([...path, 'instruction_file'], () => readInstruction(file, task, planning)))
  const instruction = [declared.instruction?.trim(), fromFile].filter(Boolean).join('\n\n') || null
  const listed = [...skills.values()]
  await planning.check([...path, 'skills'], () => checkTogether(listed))
  for (const skill of listed) withhold(skill, arm.treatment, planning)
  const digest = digestOf([
    listed.map(({ name, digest }) => [name, digest]),
    instruction,
    declared.env ?? {},
    declared.options ?? {},
    ...(declared.mcp_servers ? [declared.mcp_servers] : []),
  ])
  return { name: arm.treatment, skills: listed, instruction, digest }
}

/** Keeps a skill's folder, and the files elsewhere that go with it, from the other arms. */
function withhold({ folder, files }: Skill, treatment: string, planning: SuitePlanning): void {
  const real = trace(folder).real
  const paths = planning.skillPaths.get(treatment) ?? new Set<string>()
  planning.skillPaths.set(treatment, paths.add(real))
  for (const { path, file } of files.filter(({ file }) => !isWithin(file, real))) {
    paths.add(file)
    planning.dependencies.add(file)
    // The verifier's mounts are digested without the files to which a skill links.
    if (!isOutside(path)) planning.hidden.add(file)
  }
}

function readInstruction(reference: string, task: Task, planning: SuitePlanning): string {
  const file = pathOf(reference, folderFor(reference, task), planning)
  if (!existsSync(file)) throw new ConfigError(`"${reference}" does not exist (looked at ${shown(file)})`)
  planning.dependencies.add(file)
  planning.hidden.add(file)
  const text = readUserText(file).trim()
  if (!text) throw new ConfigError({ file, message: 'is empty' })
  return text
}

function folderFor(reference: string, { folder, id }: Task): string | undefined {
  if (!folder && reference.includes(TASK))
    throw new ConfigError(`${TASK} means a package's folder, and "${id.split('/')[0]}" is no package`)
  return folder ?? undefined
}
