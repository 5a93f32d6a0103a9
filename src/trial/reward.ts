import type { RewardRule } from '../contracts/scorer.ts'
import { listSome } from '../text/format.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'

/** The reward among some metrics, or why there is none, in words that follow "the verifier". Weights give a weighted mean. */
export function rewardFrom(metrics: Record<string, number>, rule: RewardRule): number | { missing: string } {
  const names = Object.keys(metrics)
  const usual = names.length === 1 ? (names[0] as string) : 'reward'
  const weights = Object.entries(typeof rule === 'object' && rule ? rule : { [rule ?? usual]: 1 })
  const absent = weights.find(([name]) => !names.includes(name))?.[0]
  if (absent !== undefined) {
    const advice = rule === null ? `. Name the metric that counts, as in "reward: ${names[0]}"` : ''
    return { missing: `gave no metric "${absent}", only ${listSome(names)}${advice}` }
  }
  const total = weights.reduce((sum, [, weight]) => sum + weight, 0)
  const reward = weights.reduce((sum, [name, weight]) => sum + weight * (metrics[name] as number), 0) / total
  if (reward >= 0 && reward <= 1) return reward
  const source = weights.map(([name]) => `"${name}"`).join(' and ')
  throw new InvalidTrial('reward_out_of_range', `the reward, from ${source}, is ${reward}; it must lie in [0, 1]`)
}
