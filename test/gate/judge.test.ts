import fc from 'fast-check'
import { expect, test } from 'vitest'
import { GateJudge } from '../../src/gate/judge.ts'
import { GateTally } from '../../src/gate/tally.ts'
import { termsOf } from '../../src/gate/terms.ts'
import { filled, gateAgainst, madeUpSuite } from '../support/made-up-run.ts'

const ones = (tasks = 20, repetitions = 5) => filled(tasks, repetitions, () => 1)
const zeros = () => filled(20, 5, () => 0)
const unchanged = (settings = {}) => madeUpSuite({ open: ones() }, gateAgainst({ open: ones() }, settings))

function judge({ suite, trials }, status = 'completed') {
  const gate = new GateJudge(suite, suite.gate, { shard: null, status })
  for (const trial of trials) gate.add(trial)
  return gate.summary()
}

test.each([
  ['a changed task', 'stale-baseline', ({ suite }) => Object.assign(suite.tasks[3], { digest: 'new' })],
  ['an edited verifier', 'stale-baseline', ({ suite }) => Object.assign(suite.tasks[3], { verifier_digest: 'new' })],
  ['a removed task', 'stale-baseline', ({ suite }) => suite.tasks.pop()],
  ['a renamed arm', 'stale-baseline', ({ suite }) => Object.assign(suite.arms[0], { agent: 'b' })],
  [
    'a sandboxed baseline',
    'weaker-isolation',
    ({ suite }) => Object.assign(suite.gate.own.baseline, { isolation: 'linux_sandbox' }),
  ],
  ['one trial with no record', 'missing-data', ({ trials }) => Object.assign(trials[0], { record: null })],
  [
    'help from a person',
    'missing-data',
    ({ trials }) => trials.slice(0, 15).map(({ record }) => Object.assign(record.isolation, { intervened: true })),
  ],
  [
    'rewards that are no number',
    'missing-data',
    ({ trials }) => trials.slice(0, 15).map(({ record }) => Object.assign(record.evaluation, { reward: Number.NaN })),
  ],
])('%s fails a gate that would pass', (_, reason, spoil) => {
  const run = unchanged()
  expect(judge(run)).toMatchObject({ verdict: 'pass', state: 'passed' })
  spoil(run)
  expect(judge(run)).toMatchObject({ verdict: 'inconclusive', reason, state: 'failed' })
})

test('a cancelled run fails even if it lost few trials; those lost to a budget count as invalid', () => {
  const lose = (code: string, count: number) => {
    const run = unchanged({ early_stop: false })
    for (const { record } of run.trials.slice(0, count))
      Object.assign(record.evaluation, { valid: false, reward: null, invalid_reason: { code } })
    return run
  }
  expect(judge(lose('cancelled', 1), 'cancelled')).toMatchObject({ reason: 'missing-data', state: 'failed' })
  expect(judge(lose('budget', 1))).toMatchObject({ verdict: 'pass' })
  expect(judge(lose('budget', 11))).toMatchObject({ reason: 'missing-data', state: 'failed' })
})

test('a baseline or a control that scores 0 everywhere is refused', () => {
  const refused = { verdict: 'inconclusive', reason: 'zero-baseline', state: 'failed' }
  expect(judge(madeUpSuite({ open: zeros() }, gateAgainst({ open: zeros() })))).toMatchObject(refused)
  expect(judge(madeUpSuite({ open: zeros(), new: ones() }, gateAgainst('open')))).toMatchObject(refused)
  const mixed = { open: zeros(), new: ones() }
  expect(judge(madeUpSuite(mixed, gateAgainst(mixed)))).toMatchObject({
    verdict: 'pass',
    notes: [expect.stringContaining('a/open')],
  })
})

test('added tasks are listed and not judged, but their invalid trials count', () => {
  const withAdded = (reward) =>
    judge(madeUpSuite({ open: filled(24, 5, (task) => (task < 20 ? 1 : reward)) }, gateAgainst({ open: ones() })))
  expect(withAdded(0)).toMatchObject({
    verdict: 'pass',
    comparisons: [{ tasks: 20 }],
    notes: [expect.stringContaining('t20, t21, t22, t23')],
  })
  expect(withAdded(null)).toMatchObject({ reason: 'missing-data', state: 'failed' })
})

test('noise warns, unless the drop reaches the margin or the suite says to fail', () => {
  const small = (reward: number, settings = {}) =>
    judge(madeUpSuite({ open: filled(3, 1, () => reward) }, gateAgainst({ open: ones(3, 1) }, settings)))
  expect(small(1)).toMatchObject({ reason: 'noise', state: 'skipped', message: expect.stringContaining('repetitions') })
  expect(small(0.9)).toMatchObject({ reason: 'noise', state: 'failed' })
  expect(small(1, { on_inconclusive: 'fail' })).toMatchObject({ reason: 'noise', state: 'failed' })
})

test('one worse arm fails a gate that the others pass', () => {
  const { verdict, comparisons } = judge(
    madeUpSuite({ open: ones(), same: ones(), worse: filled(20, 5, (task) => +(task > 2)) }, gateAgainst('open')),
  )
  expect(verdict).toBe('regression')
  expect(comparisons[1].fell.map(({ task }) => task)).toEqual(['t0', 't1', 't2'])
})

test('the verdict is the same in any finishing order, with or without the trials that an early stop skips', () => {
  const reward = (good: number) => fc.integer({ min: 0, max: 99 }).map((draw) => (draw < 3 ? null : +(draw < good)))
  const table = (tasks: number, repetitions: number, good: number) =>
    fc.array(fc.array(reward(good), { minLength: repetitions, maxLength: repetitions }), {
      minLength: tasks,
      maxLength: tasks,
    })
  const runs = fc
    .tuple(fc.constantFrom([44, 1], [40, 2], [12, 5]), fc.constantFrom(20, 90))
    .chain(([[tasks, repetitions], good]) =>
      fc.record({ open: table(tasks, repetitions, 90), new: table(tasks, repetitions, good) }),
    )
    .map((rewards) => madeUpSuite({ ...rewards }, gateAgainst('open', { margin: 0.4 })))
    .chain((run) => fc.tuple(fc.constant(run), fc.shuffledSubarray(run.trials, { minLength: run.trials.length })))
  let stops = 0
  fc.assert(
    fc.property(runs, ([{ suite, trials }, shuffled]) => {
      const terms = termsOf(suite, suite.gate)
      const tally = new GateTally(suite, terms.basis, terms.settings)
      for (const trial of shuffled) tally.add(trial, trial.record)
      const needed = shuffled.filter((trial) => !tally.isNeedless(trial))
      if (needed.length < trials.length) stops++
      expect(judge({ suite, trials: needed })).toEqual(judge({ suite, trials }))
    }),
    { seed: 1, numRuns: 60 },
  )
  expect(stops).toBeGreaterThan(10)
})

test('a random agent against itself is called a regression in at most 5% of 400 runs', () => {
  let state = 1
  const random = () => {
    state = (state * 48271) % 2147483647
    return state / 2147483647
  }
  const draw = () => filled(20, 5, (task) => +(random() < (task + 0.5) / 20))
  const verdicts = Array.from(
    { length: 400 },
    () => judge(madeUpSuite({ open: draw() }, gateAgainst({ open: draw() }))).verdict,
  )
  expect(verdicts.filter((verdict) => verdict === 'regression').length).toBeLessThanOrEqual(20)
  expect(verdicts).toContain('pass')
})
