import type { SuiteSummary, Summary } from '../contracts/summary.ts'
import { armName } from '../evidence/trial-id.ts'
import { formatInterval, formatReward, formatSpent } from '../text/format.ts'
import type { Block } from './blocks.ts'
import { armWarnings, standingLines } from './summary-blocks.ts'

/** A run of several suites on one screen: the verdicts, one row for each arm, and whatever puts a figure in doubt. */
export function briefBlocks({ suites }: Summary): Block[] {
  const isJudged = suites.some(({ spent }) => spent.evaluation_usd > 0)
  const rows = suites.flatMap(({ name, arms }) =>
    arms.map((arm) => [
      name,
      armName(arm),
      formatReward(arm.mean),
      formatInterval(arm.interval, formatReward),
      `${arm.valid} of ${arm.planned}`,
      formatSpent(arm.spent),
      ...(isJudged ? [formatSpent({ ...arm.spent, usd: arm.spent.evaluation_usd })] : []),
    ]),
  )
  const under = (suite: SuiteSummary, lines: string[]): string[] =>
    lines.map((line) => (line.startsWith(' ') ? line : `${suite.name}: ${line}`))
  return [
    { lines: suites.flatMap((suite) => under(suite, verdictsOf(suite))) },
    {
      table: [
        [
          'suite',
          'arm',
          'mean',
          '95% interval',
          'valid',
          'spent',
          ...(isJudged ? ['of that, on judges and user'] : []),
        ],
        ...rows,
      ],
    },
    { lines: suites.flatMap((suite) => under(suite, warningsOf(suite))) },
    { lines: ["The rest is in the run's summary.md and report.html."] },
  ]
}

/** A gate that did not pass gives its grounds. */
function verdictsOf({ gate, effects, ranking }: SuiteSummary): string[] {
  const [headline, ...grounds] = gate?.message.split('\n') ?? []
  const shown = gate && gate.state !== 'passed' ? [...grounds, ...gate.notes].map((line) => `  ${line}`) : []
  return [headline, ...shown, ...effects.map(({ sentence }) => sentence), ranking?.sentence].flatMap(
    (line) => line ?? [],
  )
}

function warningsOf(suite: SuiteSummary): string[] {
  const [isolation = '', ...others] = standingLines(suite)
  const notes = suite.gate?.state === 'passed' ? suite.gate.notes : []
  return [...suite.arms.flatMap(armWarnings), ...(suite.benchmark_valid ? [] : [isolation]), ...others, ...notes]
}
