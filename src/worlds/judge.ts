import { isDeepStrictEqual } from 'node:util'
import type { WorldScore } from '../contracts/world.ts'
import { isObject } from '../input/json.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { Play } from './play.ts'

/** Takes a play's moves again from the start, and scores that second pass. */
export function judge(live: Play): WorldScore {
  const { world, profile } = live
  const again = new Play(world, profile)
  const differs = (what: string): InvalidTrial =>
    new InvalidTrial(
      'replay_differs',
      `The replay of ${world.name} gave ${what}. A world may use no clock, no randomness and no outside variable.`,
    )
  for (const [index, { call, answer }] of live.moves.entries()) {
    if (!isDeepStrictEqual(again.step(call), answer)) throw differs(`another answer to move ${index + 1}`)
  }
  if (!isDeepStrictEqual(again.state, live.state)) throw differs('another final state')
  const score = again.guard('evaluate', () => world.evaluate(again.state))
  if (!isObject(score)) throw again.malformed('evaluate', '{ reward }')
  if (!(typeof score.reward === 'number' && score.reward >= 0 && score.reward <= 1)) {
    throw new InvalidTrial('reward_out_of_range', `${world.name} gave the reward ${score.reward}, outside [0, 1].`)
  }
  if (!isDeepStrictEqual(world.evaluate(live.state), score)) throw differs('another evaluation')
  if (score.details != null && !isObject(score.details)) throw again.malformed('evaluate', '"details" as an object')
  again.guard('evaluate', () => JSON.stringify(score))
  return score
}
