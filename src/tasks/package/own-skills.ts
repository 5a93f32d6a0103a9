import type { Environment } from '../../contracts/environment.ts'
import type { Skill } from '../../contracts/plan.ts'
import { offThread } from '../../files/off-thread.ts'

const reader = offThread<typeof import('../../evidence/skill.ts')>('evidence/skill.ts')
const known = new WeakMap<Environment, Skill[]>()

/** The skills that a task's `skills_dir` holds, which every arm gets. They are read once, before an agent can spoil them. */
export async function skillsIn(environment: Environment, folder: string | null): Promise<Skill[]> {
  if (!known.has(environment)) {
    const copy = folder && (await environment.copyOut?.(folder))
    known.set(environment, copy ? await reader.readSkillsIn(copy) : [])
  }
  return known.get(environment) as Skill[]
}
