import type { Scorer } from '../contracts/scorer.ts'
import { CHART_LOG, SCORE_LOG } from '../contracts/world.ts'
import { messageOf } from '../input/errors.ts'
import type { Played } from '../tasks/world/episode.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { chartOf } from '../worlds/chart.ts'
import { judge } from '../worlds/judge.ts'
import type { LoadedWorld } from '../worlds/load-world.ts'
import { stepsFileOf } from '../worlds/replay.ts'

/** A world's own evaluation, of a replay of the agent's moves. */
export function worldScorer({ source, digest }: LoadedWorld): Scorer<Played> {
  return {
    digest,
    needsHealthCheck: false,
    async score({ state: { play, fault } }, { evidence }) {
      const keep = (name: string, value: unknown): void => {
        if (value !== undefined) evidence.log(name).write(`${JSON.stringify(value)}\n`)
      }
      // Written only now that the agent is gone, since the profile holds the answer.
      keep('world/steps.json', stepsFileOf(source, play))
      if (fault) throw new InvalidTrial('host_error', fault)
      const { reward, details = null, parts } = judge(play)
      keep(SCORE_LOG, parts)
      try {
        keep(CHART_LOG, chartOf(play))
      } catch (error) {
        evidence.cut(`logs/${CHART_LOG}`, `could not be drawn: ${messageOf(error)}`)
      }
      return { metrics: { reward }, details }
    },
  }
}
