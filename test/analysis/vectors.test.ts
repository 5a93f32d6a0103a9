import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { normalQuantile, tCdf, tQuantile } from '../../src/analysis/distributions.ts'
import { holm, onTasksLikeThese } from '../../src/analysis/effects.ts'
import { armMean, passK } from '../../src/analysis/estimates.ts'
import { studyPower } from '../../src/analysis/power.ts'
import { pairTasks } from '../../src/analysis/rewards.ts'
import { gatePower } from '../../src/gate/detectable-drop.ts'
import { planLooks } from '../../src/gate/looks.ts'
import { Gate } from '../../src/gate/sequential-test.ts'

const vectors = JSON.parse(readFileSync(new URL('../fixtures/statistics/vectors.json', import.meta.url), 'utf8'))

const answers: Record<string, (input: typeof vectors) => unknown> = {
  armMean: ({ rewards, level }) => armMean(rewards, level),
  pairedEffect: ({ control, treatment, level }) => {
    const pairing = pairTasks(control, treatment)
    const inference = (pairing && onTasksLikeThese(pairing, level)) ?? {
      se: null,
      floored: null,
      interval: null,
      p: null,
    }
    return { tasks: pairing?.pairs.length ?? 0, effect: pairing?.effect ?? null, ...inference }
  },
  holm: ({ p }) => ({ adjusted: holm(p) }),
  passK: ({ rewards, k, threshold }) => {
    const found = passK(rewards, k, threshold)
    return { tasks: found?.tasks ?? 0, passAtK: found?.pass_at_k ?? null, passHatK: found?.pass_hat_k ?? null }
  },
  looks: ({ tasks, repetitions, alpha, earlyStop }) => planLooks(tasks, repetitions, alpha, earlyStop),
  gate: ({ baseline, candidate, comparisons, alpha, earlyStop, ...design }) => {
    const looks = planLooks(candidate.length, candidate[0].length, alpha, earlyStop)
    const all = Array(comparisons).fill({ baseline, candidate })
    const gate = new Gate(all, { ...design, looks, passesAgainstZero: true }).advance()
    const { reason, pairing, se, bounds } = gate.findings[0]
    const { tasks, rounds } = looks[gate.taken - 1]
    const effect = { tasks: pairing?.pairs.length ?? 0, effect: pairing?.effect ?? null, se, bounds }
    return {
      verdict: gate.verdict,
      reason,
      look: gate.taken,
      looks: looks.length,
      candidateTrials: tasks * rounds,
      ...effect,
    }
  },
  gatePlan: (input) => {
    const { drop, repetitionsNeeded } = gatePower({ ...input, variance: input.w })
    return { mde: drop, repetitionsNeeded }
  },
  studyPlan: (input) => ({ mde: studyPower({ ...input, variance: input.w }) }),
  distributions: ({ fn, x, df }) => ({ normalQuantile, tCdf, tQuantile })[fn](x, df),
}

function near(expected: unknown): unknown {
  if (typeof expected === 'number') {
    return expect.toSatisfy(
      (found) => typeof found === 'number' && Math.abs(found - expected) <= vectors.about.absoluteTolerance,
      `${expected}`,
    )
  }
  if (Array.isArray(expected)) return expected.map(near)
  if (!expected || typeof expected !== 'object') return expected
  return Object.fromEntries(Object.entries(expected).map(([key, value]) => [key, near(value)]))
}

test('all 86 cases are covered', () => {
  expect(Object.keys(answers).flatMap((group) => vectors[group])).toHaveLength(86)
})

describe.each(Object.keys(answers))('%s', (group) => {
  test.each(vectors[group])('$name', ({ input, expected }) => {
    expect(answers[group]({ ...vectors.about.defaults, ...input })).toEqual(near(expected))
  })
})
