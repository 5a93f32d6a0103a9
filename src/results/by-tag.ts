import { armMean } from '../analysis/estimates.ts'
import type { Rewards } from '../analysis/rewards.ts'
import type { ArmSummary } from '../contracts/summary.ts'
import type { Tags } from '../contracts/task.ts'

/** The places of tasks in their list, by a tag's name and then its value. */
export type TagGroups = Map<string, Map<string, number[]>>

export function groupByTag(tasks: (Tags | undefined)[]): TagGroups {
  const groups: TagGroups = new Map()
  for (const [index, tags = {}] of tasks.entries()) {
    for (const [name, values] of Object.entries(tags)) {
      const group = groups.get(name) ?? new Map<string, number[]>()
      groups.set(name, group)
      for (const value of new Set([values].flat())) {
        const members = group.get(value)
        if (members) members.push(index)
        else group.set(value, [index])
      }
    }
  }
  return groups
}

export function rewardByTag(groups: TagGroups, rewards: Rewards): ArmSummary['by_tag'] {
  const estimates = (group: Map<string, number[]>): ArmSummary['by_tag'][string] =>
    Object.fromEntries([...group].map(([value, tasks]) => [value, armMean(tasks.map((task) => rewards[task] ?? []))]))
  return Object.fromEntries([...groups].map(([name, group]) => [name, estimates(group)]))
}
