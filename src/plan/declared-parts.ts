import type { Grants } from '../contracts/plan.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { digestOf } from '../files/digest.ts'
import { Choice } from './choose-tasks.ts'
import type { SuitePlanning } from './planning.ts'
import { planScorers } from './scorers.ts'
import { planUser } from './simulated-user.ts'
import type { TaskParts } from './task-settings.ts'

/** The packages or worlds that an entry chooses, with the scorers and the user that it declares for them. */
export async function asDeclared(
  all: TaskParts[],
  entry: TaskEntry,
  grants: Grants,
  planning: SuitePlanning,
): Promise<TaskParts[]> {
  const choice = new Choice<TaskParts>(entry)
  for (const parts of all) {
    const { id, tags = {}, files } = parts.task
    choice.offer(parts, id, (tag) => (Object.hasOwn(tags, tag) ? [tags[tag] ?? []].flat() : []))
    // One that is left out may hold the same answers.
    for (const file of files) planning.hidden.add(file)
  }
  const chosen = all.length > 0 ? choice.take() : []
  const scorers = await planScorers(entry, grants, planning)
  const user = (await planUser(entry, planning))?.({})
  if (!scorers && !user) return chosen
  const amend = async (parts: TaskParts): Promise<TaskParts> => {
    const { task, steps } = parts
    const key = user ? 'user' : 'scorers'
    if (steps) return { ...parts, refusal: `"${key}" does not go with a task of several steps` }
    if (user && task.kind === 'world') return { ...parts, refusal: '"user" does not go with a world' }
    if (parts.refusal) return parts
    return {
      ...parts,
      task: user ? { ...task, digest: digestOf([task.digest, user.digest]) } : task,
      scorers: (await scorers?.make({ row: {}, instruction: task.instruction, own: parts.scorers })) ?? parts.scorers,
      user: user?.settings,
      earlierDigests: [],
    }
  }
  return Promise.all(chosen.map(amend))
}
