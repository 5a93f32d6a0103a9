import { type RunComparison, unmatchedNote } from '../results/compare.ts'
import { asText, type Block } from './blocks.ts'
import { armLines, armTable, effectBlocks } from './summary-blocks.ts'

export function renderComparison({ before, after, suites, unmatched }: RunComparison): string {
  const blocks = suites.flatMap((suite): Block[] => {
    const arms = (['before', 'after'] as const).flatMap((run) =>
      suite[run].arms.map((arm) => ({ ...arm, agent: `${run}: ${arm.agent}` })),
    )
    return [
      { heading: suite.name },
      armTable(arms),
      { lines: [...arms.flatMap(armLines), ...suite.notes] },
      ...effectBlocks(suite.effects),
    ]
  })
  return asText([
    { lines: [`before: ${before}`, `after:  ${after}`, ...unmatchedNote('Suites', unmatched)] },
    ...blocks,
  ])
}
