// A seeded part of bench/replay-gate.ts.
import { expect, test } from 'vitest'
import { MARGIN, seeded, simulate } from './simulation.ts'

const usual = { tasks: 20, repetitions: 5, arms: 1, rewards: 'binary', share: 0.5, invalid: 'none' }

test.each([
  ['regression', { misses: 'race', share: 0.25, drop: 0 }],
  ['regression', { misses: 'failing', rewards: 'graded', invalid: 'random', tasks: 8, arms: 3, drop: 0 }],
  ['pass', { misses: 'flaky', share: 0.25, drop: MARGIN }],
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
