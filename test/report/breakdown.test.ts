import { parse } from 'csv-parse/sync'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { metricMean } from '../../src/analysis/estimates.ts'
import { asText } from '../../src/report/blocks.ts'
import { exportCsv } from '../../src/report/export/csv.ts'
import { exportSummaryCsv } from '../../src/report/export/summary-csv.ts'
import { summaryBlocks } from '../../src/report/summary-blocks.ts'
import { filled, madeUpSuite, summarise } from '../support/made-up-run.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'

test("a package's metadata and its verifier's metrics break down every output, and change no digest", async () => {
  const task = (name: string, metadata: string, reward: number, depth: number) =>
    answerTask(`tasks/${name}`, {
      'task.toml': `[metadata]\n${metadata}\n`,
      'tests/test.sh': `echo '${JSON.stringify({ reward, depth })}' > /logs/verifier/reward.json\n`,
    })
  const project = createProject({
    ...task('a', `area = "civil"\ntags = ["x", "y"]\nwhy = "${'prose '.repeat(30)}"\nsize.level = 3`, 1, -10),
    ...task('b', 'area = "civil"\ntags = ["y"]', 0.5, 20),
    ...task('c', 'area = "=power"', 0.25, 50),
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, agents: { a: shellAgent('true') } },
  })
  const { stdout } = await project.aec(['run', '--out', 'run'])
  const records = project.stored('run')
  expect(records[0].task.tags).toEqual({ area: 'civil', tags: ['x', 'y'], 'size.level': '3' })
  expect(new Set(records.map(({ task }) => task.digest)).size).toBe(1)

  const [{ metrics, by_tag, mean, interval }] = project.json('run/summary.json').suites[0].arms
  // 20 ± t(0.975, 2) × 30 / √3
  expect(metrics.depth).toEqual({ mean: 20, interval: [expect.closeTo(-54.524, 2), expect.closeTo(94.524, 2)] })
  expect(metrics.reward).toEqual({ mean, interval })
  expect(by_tag).toMatchObject({
    area: { civil: { tasks: 2, mean: 0.75 }, '=power': { tasks: 1, mean: 0.25 } },
    tags: { x: { tasks: 1, mean: 1 }, y: { tasks: 2, mean: 0.75 } },
  })
  expect(stdout).toMatch(/depth +20.00 \(-54.52 to 94.52\).*civil +2 +0.75 \(0.00 to 1.00\)/s)
  expect(project.read('run/summary.md')).toContain('| civil | 2 | 0.75 (0.00 to 1.00) |')

  const table = (write) => {
    write(project.path('run'), project.path('out.csv'))
    return parse(project.read('out.csv'), { bom: true, columns: true })
  }
  expect(table(exportCsv)).toMatchObject([
    { 'tag.tags': 'x, y', 'metric.depth': '-10' },
    { 'tag.area': 'civil' },
    { 'tag.area': "'=power", 'tag.tags': '' },
  ])
  expect(table(exportSummaryCsv)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ metric: 'depth', mean: '20', lower: String(metrics.depth.interval[0]) }),
      expect.objectContaining({ tag: 'area', value: 'civil', tasks: '2', mean: '0.75', upper: '1' }),
    ]),
  )
})

test('a metric weighs tasks the same, and leaves out invalid trials and those that lack it', () => {
  const run = madeUpSuite({
    open: [
      [1, 1, 1],
      [1, null, 1],
    ],
  })
  for (const [index, metrics] of [{ n: 2 }, { n: 4 }, { n: 6 }, { n: 10 }, { n: 1000 }, {}].entries())
    run.trials[index].record.evaluation.metrics = metrics
  expect(summarise(run).arms[0].metrics.n.mean).toBe(7)
})

test('the terminal stays short when a tag has thousands of values, and summary.json has them all', () => {
  const run = madeUpSuite({ open: filled(3000, 1, (task) => task % 2) })
  for (const [index, trial] of run.trials.entries())
    trial.tags = Object.fromEntries([
      ['id', `v${index}`],
      ['__proto__', index % 2 ? 'constructor' : '__proto__'],
      ['same', 'x'],
    ])
  const summary = summarise(run)
  expect(Object.keys(summary.arms[0].by_tag.id)).toHaveLength(3000)
  const text = asText(summaryBlocks({ suites: [summary] }))
  expect(text).toMatch(/__proto__ +1500 +0.00.*constructor +1500 +1.00.*2992 more values of id/s)
  expect(text).not.toContain('same ')
  expect(text.split('\n').length).toBeLessThan(30)
})

test('any finite metrics have a finite mean, within their range', () => {
  const values = fc.array(fc.double({ noNaN: true, min: -1e308, max: 1e308 }), { minLength: 1 })
  fc.assert(
    fc.property(values, (means) => {
      const { mean, interval } = metricMean(means)
      expect(Math.abs(mean)).toBeLessThanOrEqual(Math.max(...means.map(Math.abs)) * (1 + 1e-12))
      expect((interval ?? []).every(Number.isFinite)).toBe(true)
    }),
    { seed: 1 },
  )
})
