import type { Environment } from '../../contracts/environment.ts'
import type { Skill } from '../../contracts/plan.ts'
import { offThread } from '../../files/off-thread.ts'

const reader = offThread<typeof import('../../evidence/skill.ts')>('evidence/skill.ts')

/** The skills that a task's `skills_dir` holds, which every arm gets. */
export async function skillsIn(environment: Environment, folder: string | null): Promise<Skill[]> {
  const copy = folder && (await environment.copyOut?.(folder))
  return copy ? reader.readSkillsIn(copy) : []
}
