import { judge } from '../../src/worlds/judge.ts'
import { Play } from '../../src/worlds/play.ts'
import { seededRandom } from '../../src/worlds/random.ts'

export const seeded = (world, count) =>
  Array.from({ length: count }, (_, index) => world.generate(seededRandom(index + 1), index + 1))

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length

export function playPolicy(world, profile) {
  const play = new Play(world, profile)
  do {
    while (!play.termination && !play.heldView) {
      const calls = [world.policy(play.state) ?? []].flat()
      if (calls.length === 0) break
      for (const call of calls) if (!play.step(call).accepted) throw new Error(`${call.action} was refused`)
    }
  } while (play.endSession().continues)
  return play
}

/** Sends calls whatever the answers, within the world's action limit. The host helps it with every control that falls due. */
export function playBlind(world, profile, calls) {
  const play = new Play(world, profile)
  for (const call of calls.filter((call) => call.action).slice(0, world.limits?.actions)) {
    if (play.termination) break
    play.step(call)
    play.endSession()
  }
  return judge(play).reward
}
