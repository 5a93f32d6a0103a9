import { type RunComparison, unmatchedNote } from '../results/compare.ts'
import { changedMetrics, type Gradings } from '../results/gradings.ts'
import { formatMetric, formatReward, plural } from '../text/format.ts'
import { asText, type Block } from './blocks.ts'
import { armLines, armTable, effectBlocks } from './summary-blocks.ts'

const MAX_DISAGREEMENTS = 30

export function renderComparison({ before, after, suites, unmatched }: RunComparison): string {
  const blocks = suites.flatMap((suite): Block[] => {
    const arms = (['before', 'after'] as const).flatMap((run) =>
      suite[run].arms.map((arm) => ({ ...arm, agent: `${run}: ${arm.agent}` })),
    )
    return [
      { heading: suite.name },
      armTable(arms),
      { lines: [...arms.flatMap(armLines), ...(suite.gradings ? [] : suite.notes)] },
      ...(suite.gradings ? gradingBlocks(suite.gradings) : effectBlocks(suite.effects)),
    ]
  })
  return asText([
    { lines: [`before: ${before}`, `after:  ${after}`, ...unmatchedNote('Suites', unmatched)] },
    ...blocks,
  ])
}

function gradingBlocks({ trials, disagreements }: Gradings): Block[] {
  const heading = `The two gradings of the same work disagree on ${disagreements.length} of ${plural(trials, 'trial')}.`
  if (disagreements.length === 0) return [{ lines: [heading] }]
  const rows = disagreements.slice(0, MAX_DISAGREEMENTS).map(({ trial, before, after }) => {
    const moves = changedMetrics(before, after).map(
      (name) =>
        `${name} ${formatMetric(before.metrics?.[name] ?? null)} to ${formatMetric(after.metrics?.[name] ?? null)}`,
    )
    const rewards = [before, after].map(({ reward, invalid_reason }) => invalid_reason?.code ?? formatReward(reward))
    return [trial, ...rewards, moves.slice(0, 3).join(', ')]
  })
  const more =
    disagreements.length > rows.length ? [`--json lists all ${disagreements.length}, with the scorers' reasons.`] : []
  return [{ lines: [heading] }, { table: [['trial', 'before', 'after', 'metrics'], ...rows] }, { lines: more }]
}
