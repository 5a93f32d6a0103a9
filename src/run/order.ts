import { draw } from '../analysis/draw.ts'
import type { Shard } from '../contracts/manifest.ts'
import type { Suite, Trial } from '../contracts/plan.ts'
import { trialsOf } from '../plan/index.ts'

/**
 * One suite's trials in rounds. Each round has one repetition of every task in a seeded order, and the arms of a task
 * stand together in a seeded order of their own, so that a provider's drift hits all arms alike.
 */
export function inRunOrder(trials: Trial[]): Trial[] {
  const keyed = trials.map((trial) => {
    const { task, agent, treatment } = trial.cell
    const block = draw(trial.repetition, task.id)
    return { trial, block, arm: draw(block, `${agent.name}/${treatment.name}`) }
  })
  keyed.sort((a, b) => a.trial.repetition - b.trial.repetition || a.block - b.block || a.arm - b.arm)
  return keyed.map(({ trial }) => trial)
}

/**
 * Each suite with the trials that this run does. Shards split those of all suites evenly, keeping the arms of one task
 * and repetition together, so every shard must be given the same suites.
 */
export function dealTrials(suites: Suite[], shard?: Shard): [Suite, Trial[]][] {
  const all = suites.map((suite): [Suite, Trial[]] => [suite, trialsOf(suite)])
  if (!shard) return all
  const blockOf = ({ suite, cell, repetition }: Trial): string => `${suite.name}/${repetition}/${cell.task.id}`
  const blocks = [...new Set(all.flatMap(([, trials]) => trials.map(blockOf)))].sort()
  const own = new Set(blocks.filter((_, place) => place % shard.count === shard.index - 1))
  return all.map(([suite, trials]) => [suite, trials.filter((trial) => own.has(blockOf(trial)))])
}
