import type { Skill } from '../contracts/plan.ts'
import { readSkill } from '../evidence/skill.ts'
import { ownPath } from '../input/own-package.ts'

let skill: Skill | undefined

/** The one skill that every session gets. It says nothing of any task. */
export function worldSkill(): Skill {
  skill ??= readSkill(ownPath('assets/skills/aec-world'))
  return skill
}
