import { type Agreement, ANSWERS } from '../results/agreement.ts'
import { listSome } from '../text/format.ts'
import { asText } from './blocks.ts'

const MAX_PROBLEMS = 10
const VERBS = { good: 'passes', bad: 'fails', empty: 'fails' }
const ADVICE =
  'No row has a known answer. Give the entry "good_answer" and "bad_answer", as in "{{good}}", to try more.'

export function renderAgreement({ suite, sound, reward, metrics, problems }: Agreement): string {
  const kinds = Object.values(ANSWERS).filter((kind) => reward[kind])
  const scorers = Object.entries(Object.keys(metrics).length > 1 ? { ...metrics, 'the reward': reward } : metrics)
  const rows = scorers.map(([name, tallies]) => [
    name,
    ...kinds.map((kind) => {
      const { agreed = 0, disagreed = [] } = tallies[kind] ?? {}
      return `${agreed} of ${agreed + disagreed.length}`
    }),
  ])
  const misses = Object.entries(metrics).flatMap(([name, tallies]) =>
    kinds.flatMap((kind) => {
      const { disagreed = [] } = tallies[kind] ?? {}
      return disagreed.length > 0 ? `${name} disagrees on the ${kind} answer of ${listSome(disagreed)}.` : []
    }),
  )
  const verdict = sound
    ? 'The reward agrees with every answer.'
    : 'NOT SOUND: the reward does not agree with every answer.'
  return asText([
    { heading: suite },
    { table: [['scorer', ...kinds.map((kind) => `${VERBS[kind]} ${kind} answers`)], ...rows] },
    { lines: [...misses, ...problems.slice(0, MAX_PROBLEMS), verdict, ...(reward.empty ? [ADVICE] : [])] },
  ])
}
