// A seeded part of bench/replay-gate.ts.
import { expect, test } from 'vitest'
import { GateJudge } from '../../src/gate/judge.ts'
import { filled, gateAgainst, madeUpSuite } from '../support/made-up-run.ts'
import { MARGIN, seeded, simulate } from './simulation.ts'

const usual = { tasks: 20, repetitions: 5, arms: 1, rewards: 'binary', share: 0.5, invalid: 'none' }

test.each([
  ['regression', { misses: 'race', share: 0.25, drop: 0 }],
  ['regression', { misses: 'failing', rewards: 'graded', invalid: 'random', tasks: 8, arms: 3, drop: 0 }],
  ['pass', { misses: 'flaky', share: 0.25, drop: MARGIN }],
  ['pass', { misses: 'trials', rewards: 'nearly perfect', share: 1, invalid: 'harm', drop: MARGIN }],
  ['pass', { misses: 'passing', invalid: 'harm', drop: MARGIN }],
])('a false %s is rare: %j', (verdict, setting) => {
  expect(simulate({ ...usual, ...setting }, 200, seeded(1))[verdict]).toBeLessThanOrEqual(10)
})

test('a change that touches a tenth of 300 trials passes for at most 5 of them', () => {
  const { pass, paid } = simulate(
    { ...usual, tasks: 50, repetitions: 6, misses: 'trials', share: 0.1, drop: 0 },
    100,
    seeded(1),
  )
  expect(pass).toBe(100)
  expect(paid / 100).toBeLessThanOrEqual(5)
})

test('with skewed costs, a rise of exactly max_increase is seldom failed for cost, and a tripling always is', () => {
  const random = seeded(1)
  const failures = (rise, runs) =>
    Array.from({ length: runs }, () => {
      const rewards = filled(20, 5, () => 1)
      const { suite, trials } = madeUpSuite(
        { open: rewards, new: rewards },
        gateAgainst('open', { max_increase: { cost_usd: 0.25 } }),
      )
      const judge = new GateJudge(suite, suite.gate, { shard: null, status: 'completed' })
      for (const trial of trials) {
        trial.record.usage.cost_usd = (0.2 - Math.log(random())) * (trial.treatment === 'new' ? rise : 1)
        judge.add(trial)
      }
      return judge.summary()
    }).filter(({ reason }) => reason === 'cost').length
  expect(failures(1.25, 300)).toBeLessThanOrEqual(15)
  expect(failures(3, 20)).toBe(20)
})
