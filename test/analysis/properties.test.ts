import fc from 'fast-check'
import { expect, test } from 'vitest'
import { holm, movedMost, onTasksLikeThese, onTheseTasks, unpaired } from '../../src/analysis/effects.ts'
import { armMean, passK } from '../../src/analysis/estimates.ts'
import { studyPower } from '../../src/analysis/power.ts'
import { meanOf, pairTasks, sumOf } from '../../src/analysis/rewards.ts'
import { MAX_REPETITIONS } from '../../src/contracts/gate.ts'
import { gatePower } from '../../src/gate/detectable-drop.ts'
import { planLooks } from '../../src/gate/looks.ts'

const check = (property, numRuns = 100) => fc.assert(property, { seed: 3, numRuns })
const near = (value) => expect.closeTo(value, 9)
const count = (min, max) => fc.integer({ min, max })
const hundredths = (min, max) => count(min, max).map((value) => value / 100)
const task = fc.array(fc.oneof(fc.constantFrom(0, 1, null), hundredths(0, 100)), { maxLength: 6 })
const arm = fc.array(task, { minLength: 1, maxLength: 12 })
const arms = fc
  .array(fc.tuple(task, task), { minLength: 2, maxLength: 12 })
  .map((tasks) => [0, 1].map((side) => tasks.map((pair) => pair[side])))
  .filter(([from, to]) => pairTasks(from, to)?.pairs.length > 1)

test.for([onTheseTasks, onTasksLikeThese].map((method) => [method.name, method]))(
  '%s mirrors when the arms swap, and its interval leaves out 0 just when p is under 0.05',
  ([, method]) => {
    const shifted = fc
      .tuple(arms, hundredths(0, 100))
      .map(([[from, to], scale]) => [from.map((rewards) => rewards.map((reward) => reward && reward * scale)), to])
    check(
      fc.property(shifted, ([from, to]) => {
        const pairing = pairTasks(from, to)
        const {
          interval: [lower, upper],
          p,
        } = method(pairing)
        expect(method(pairTasks(to, from))).toMatchObject({ interval: [near(-upper), near(-lower)], p: near(p) })
        expect([-1, lower, pairing.effect, upper, 1]).toSatisfy(isAscending)
        expect(lower > 0 || upper < 0).toBe(p < 0.05)
      }),
      300,
    )
  },
)

test("Holm's values reject what his step-down procedure rejects, and a null counts for nothing", () => {
  const p = fc.option(count(0, 1000).map((value) => (value / 1000) ** 3))
  check(
    fc.property(fc.array(p), hundredths(1, 99), (values, alpha) => {
      const sorted = values.filter((value) => value !== null).sort((a, b) => a - b)
      const firstKept = sorted.find((value, rank) => value * (sorted.length - rank) > alpha) ?? Infinity
      const adjusted = holm(values)
      expect(adjusted.map((value) => (value === null ? null : value <= alpha))).toEqual(
        values.map((value) => (value === null ? null : value < firstKept)),
      )
      for (const [index, value] of values.entries()) expect([value, adjusted[index], 1]).toSatisfy(isAscending)
    }),
    300,
  )
})

test('the tasks that fell most come first, and a task is unpaired just when an arm has no valid trial of it', () => {
  check(
    fc.property(arms, ([from, to]) => {
      const names = from.map((_, index) => String.fromCharCode(97 + index))
      const falls = names.map((_, index) => meanOf(valid(from[index])) - meanOf(valid(to[index])))
      const largest = falls
        .filter((fall) => fall > 1e-9)
        .sort((a, b) => b - a)
        .slice(0, 5)
      const moves = movedMost(pairTasks(from, to), names, (change) => -change)
      expect(moves.map(({ task }) => falls[names.indexOf(task)])).toEqual(largest.map(near))
      expect(unpaired(pairTasks(from, to), names)).toEqual(names.filter((_, index) => Number.isNaN(falls[index])))
    }),
  )
})

test("an arm's mean weighs tasks alike, ignores invalid trials, and mirrors with its rewards", () => {
  check(
    fc.property(arm, (rewards) => {
      const { tasks, mean, interval } = armMean(rewards)
      expect(tasks).toBe(rewards.filter((task) => valid(task).length > 0).length)
      if (tasks === 0) return void expect([mean, interval]).toEqual([null, null])
      const [lower, upper] = interval
      const [wideLower, wideUpper] = armMean(rewards, 0.99).interval
      expect([0, wideLower, lower, mean, upper, wideUpper, 1]).toSatisfy(isAscending)
      const [first, ...rest] = rewards.map((task) => valid(task).map((reward) => 1 - reward))
      expect(armMean([...rest, [...first, ...first]])).toEqual({
        tasks,
        mean: near(1 - mean),
        interval: [near(1 - upper), near(1 - lower)],
      })
    }),
  )
})

test('pass@k and pass^k are the shares of all draws of k trials in which any, and all, pass', () => {
  const draws = (items, k) =>
    k === 0 ? [[]] : items.flatMap((item, index) => draws(items.slice(index + 1), k - 1).map((rest) => [item, ...rest]))
  check(
    fc.property(arm, count(1, 5), fc.constantFrom(0.5, 1), (rewards, k, threshold) => {
      const tasks = rewards.map((task) => draws(valid(task), k)).filter((all) => all.length > 0)
      const share = (way) =>
        near(meanOf(tasks.map((all) => meanOf(all.map((draw) => Number(draw[way]((reward) => reward >= threshold)))))))
      expect(passK(rewards, k, threshold)).toEqual(
        tasks.length === 0 ? null : { k, tasks: tasks.length, pass_at_k: share('some'), pass_hat_k: share('every') },
      )
    }),
  )
})

test('each look sees more than the one before, the last sees all, and early looks spend under alpha', () => {
  check(
    fc.property(
      count(1, 100),
      fc.oneof(count(1, 2), count(1, 30)),
      hundredths(1, 20),
      fc.boolean(),
      (tasks, rounds, alpha, earlyStop) => {
        const looks = planLooks(tasks, rounds, alpha, earlyStop)
        const seen = looks.map((look) => look.tasks * look.rounds)
        expect(seen).toEqual([...new Set(seen)].sort((a, b) => a - b))
        expect(looks.at(-1)).toEqual({ tasks, rounds, alpha: looks.length === 1 ? alpha : alpha / 2 })
        expect(sumOf(looks.slice(0, -1).map((look) => look.alpha))).toBeLessThan(alpha)
        if (!earlyStop) expect(looks).toHaveLength(1)
      },
    ),
  )
})

const size = { tasks: count(2, 200), repetitions: count(1, 20), variance: hundredths(0, 25) }

test('a study finds smaller effects with more tasks or repetitions, and with less variance', () => {
  check(
    fc.property(fc.record(size), (size) => {
      const effect = studyPower(size)
      expect(studyPower({ ...size, tasks: size.tasks + 1 })).toBeLessThan(effect)
      expect(studyPower({ ...size, repetitions: size.repetitions + 1 })).toBeLessThanOrEqual(effect)
      expect(studyPower({ ...size, variance: size.variance / 2 })).toBeLessThanOrEqual(effect)
    }),
  )
})

test('the repetitions that a gate asks for are the fewest that find its margin, and looking early costs power', () => {
  const gate = fc.record({ ...size, margin: hundredths(1, 50), alpha: hundredths(1, 20), earlyStop: fc.boolean() })
  check(
    fc.property(gate, (size) => {
      const dropWith = (change) => gatePower({ ...size, ...change }).drop
      const { drop, repetitionsNeeded: needed } = gatePower(size)
      if (needed) expect(dropWith({ repetitions: needed })).toBeLessThanOrEqual(size.margin)
      if (needed !== 1)
        expect(dropWith({ repetitions: needed ? needed - 1 : MAX_REPETITIONS })).toBeGreaterThan(size.margin)
      expect(dropWith({ alpha: size.alpha / 2 })).toBeGreaterThan(drop)
      expect(dropWith({ baselineRepetitions: size.repetitions + 1 })).toBeLessThanOrEqual(drop)
      if (size.repetitions > 1) expect(dropWith({ earlyStop: true })).toBeGreaterThan(dropWith({ earlyStop: false }))
    }),
    50,
  )
})

function valid(rewards) {
  return rewards.filter((reward) => reward !== null)
}

function isAscending(values) {
  return values.every((value, index) => index === 0 || values[index - 1] <= value)
}
