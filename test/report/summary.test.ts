import { expect, test } from 'vitest'
import { asText } from '../../src/report/blocks.ts'
import { renderMarkdown } from '../../src/report/markdown.ts'
import { summaryBlocks } from '../../src/report/summary-blocks.ts'
import { forecast } from '../../src/results/forecast.ts'
import { filled, madeUpSuite, summarise } from '../support/made-up-run.ts'

test('tasks weigh the same, invalid trials are left out, and pass@k needs k trials', () => {
  const [arm] = summarise(
    madeUpSuite({
      open: [
        [1, null, null],
        [0, 0, 0],
      ],
    }),
  ).arms
  expect(arm).toMatchObject({ planned: 6, valid: 4, invalid: 2, mean: 0.5, seconds: 6 })
  expect(arm.pass_k.map(({ k, tasks }) => [k, tasks])).toEqual([
    [1, 2],
    [2, 1],
    [3, 1],
  ])
  expect(arm.endings).toEqual([
    { reason: 'finished', trials: 4 },
    { reason: 'invalid: provider_error', trials: 2 },
  ])
})

test('a trial that a person messaged is left out of means and effects, and the summary says so', () => {
  const run = madeUpSuite({ open: [[0, 0]], guided: [[0, 1]] })
  run.trials[3].record.isolation.intervened = true
  const summary = summarise(run)
  expect(summary.arms[1]).toMatchObject({ valid: 1, invalid: 1, intervened: 1, mean: 0 })
  expect(summary.effects[0].effect).toBe(0)
  expect(asText(summaryBlocks({ suites: [summary] }))).toContain('intervened, left out of means, effects and the gate')
})

test('a study of one task has an answer on that task only', () => {
  const [effect] = summarise(madeUpSuite({ open: filled(1, 10, () => 0), guided: filled(1, 10, () => 1) })).effects
  expect(effect).toMatchObject({
    effect: 1,
    interval: null,
    p: null,
    sentence: expect.stringContaining('a real difference on this task'),
  })
  expect(effect.on_these_tasks.interval).toEqual([expect.closeTo(1 - (1.96 * Math.sqrt(3)) / 10, 3), 1])
})

test('a claim rests on the adjusted p', () => {
  const [open, guided] = [filled(5, 3, () => 0), filled(5, 3, () => 1)]
  expect(summarise(madeUpSuite({ open, guided })).effects[0].sentence).toContain('should hold on tasks like these')
  const [effect] = summarise(madeUpSuite({ open, guided, useless: open })).effects
  expect(effect.p_adjusted).toBeCloseTo(2 * effect.p)
  expect(effect.sentence).toContain('not shown for tasks like these')
})

test('unread skills, output faults, aborted children and an unknown cost all show', () => {
  const run = madeUpSuite({ open: [[1, 1]] })
  for (const { record } of run.trials) record.treatment.skills = [{ name: 'method', digest: 'd', read: false }]
  const { record } = run.trials[0]
  record.usage.cost_usd = null
  record.evaluation.output_fault = 'too large'
  record.outcome.model_completion = 'children_aborted'
  const summary = summarise(run)
  expect(summary.arms[0]).toMatchObject({ cost_usd: null, output_faults: 1, children_aborted: 1 })
  expect(asText(summaryBlocks({ suites: [summary] }))).toMatch(
    /method read in 0 of 2 trials.*unreadable.*children_aborted.*not benchmark-valid/s,
  )
})

test("a plan's estimate rests on the valid trials of the same model", () => {
  const run = madeUpSuite({ open: [[1, 1, null, null]] })
  for (const [index, cost] of [1, 3, 0.5, null].entries()) run.trials[index].record.usage.cost_usd = cost
  const history = summarise(run).arms.map((arm) => ({ ...arm, suite: 's' }))
  expect(forecast(run.suite, history, 1)).toMatchObject({ cost_usd: 8, seconds: 4 })
  run.suite.arms[0].model = 'anthropic/larger'
  expect(forecast(run.suite, history, 1)).toMatchObject({ cost_usd: null, seconds: null })
})

test('summary.md keeps text as text, and fits a comment with its failures first', () => {
  const suites = Array(400).fill(summarise(madeUpSuite({ open: [[1]], guided: [[0]] })))
  const failures = [{ name: 't', message: '<img src=x> [a](https://example.com) | `b` @someone' }]
  const markdown = renderMarkdown({ summary: { suites }, failures })
  expect(markdown.length).toBeLessThan(65_536)
  expect(markdown).toContain(
    '- t: &#60;img src=x&#62; \\[a\\](https:&#8203;//example.com) \\| \\`b\\` @&#8203;someone\n',
  )
  expect(markdown).toMatch(/Cut to fit/)
})
