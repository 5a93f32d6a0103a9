import fc from 'fast-check'
import { expect, test } from 'vitest'
import { asText } from '../../src/report/blocks.ts'
import { summaryBlocks } from '../../src/report/summary-blocks.ts'
import { filled, madeUpSuite, summarise } from '../support/made-up-run.ts'

/** Each name is an agent of its own. */
function sweep(table, costs = {}) {
  const run = madeUpSuite(table)
  for (const part of [...run.suite.arms, ...run.trials])
    Object.assign(part, { agent: part.treatment, treatment: 'open' })
  for (const arm of run.suite.arms) if (arm.agent === 'oracle') arm.harness = 'oracle'
  for (const { agent, record } of run.trials) record.usage.cost_usd = costs[agent] ?? null
  return summarise(run)
}

const solves = (count: number, tasks = 200) => filled(tasks, 1, (task) => Number(task < count))

test('the ranking shows ties and the frontier, and names the cheapest arm that is shown to be good enough', () => {
  const summary = sweep(
    { poor: solves(80), mid: solves(158), best: solves(160), dear: solves(120), oracle: solves(200) },
    { poor: 0.1, mid: 1, best: 5, dear: 9, oracle: 0 },
  )
  expect(summary.ranking).toMatchObject({
    cheapest: 'mid/open',
    arms: [
      { agent: 'best', rank: 1, ties: ['mid/open'], frontier: true },
      { agent: 'mid', rank: 1, ties: ['best/open'], frontier: true, against_best: { mean: expect.closeTo(-0.01) } },
      { agent: 'dear', rank: 3, ties: [], frontier: false },
      { agent: 'poor', rank: 4, frontier: true },
    ],
  })
  const text = asText(summaryBlocks({ suites: [summary] }))
  expect(text).toMatch(/2\. mid\/open +=1 +0.79 +-0.01 \(-0.03 to \+0.01\) +1 +\$1.00 +yes/)
  expect(text).toContain(
    'mid/open, at $1.00 a trial, is the cheapest arm shown to be within 0.1 of the best, best/open.',
  )
})

test('few tasks show nothing of a cheaper arm, and an unknown cost is not a low one', () => {
  const table = { cheap: solves(9, 12), best: solves(10, 12), unpriced: solves(10, 12) }
  const { cheapest, sentence } = sweep(table, { cheap: 1, best: 2 }).ranking
  expect(cheapest).toBe('best/open')
  expect(sentence).toMatch(/cheap\/open.*takes more tasks.*cost of 1 of the arms is not known/)
  expect(sweep(table).ranking.cheapest).toBeNull()
  expect(sweep({ one: solves(1), oracle: solves(2) }).ranking).toBeNull()
})

test('an arm gains no place from hard tasks that were invalid', () => {
  const lucky = filled(100, 1, (task) => (task < 50 ? Number(task < 40) : null))
  const { arms, ranking } = sweep({ lucky, steady: solves(50, 100) })
  expect(arms[0].mean).toBeGreaterThan(arms[1].mean)
  expect(ranking.arms.map(({ agent, rank }) => [agent, rank])).toEqual([
    ['steady', 1],
    ['lucky', 2],
  ])
})

test('ties go both ways, and no rank depends on the order of the agents', () => {
  const rewards = fc.array(fc.tuple(fc.constantFrom(0, 0.5, 1, null)), { minLength: 12, maxLength: 12 })
  fc.assert(
    fc.property(rewards, rewards, rewards, (a, b, c) => {
      const [one, other] = [
        { a, b, c },
        { c, b, a },
      ].map((table) => sweep(table).ranking?.arms ?? [])
      const ranks = (arms) => Object.fromEntries(arms.map(({ agent, rank }) => [agent, rank]))
      expect(ranks(one)).toEqual(ranks(other))
      for (const { agent, ties } of one)
        for (const tie of ties) expect(one.find((arm) => `${arm.agent}/open` === tie).ties).toContain(`${agent}/open`)
    }),
    { seed: 1 },
  )
})
