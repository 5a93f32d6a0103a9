import type { Soundness } from '../results/soundness.ts'
import { formatTable, printable } from '../text/format.ts'

export function renderSoundness(findings: Soundness[]): string {
  const rows = findings.map(({ task, sound, oracle, noop }) => [
    task,
    ...[oracle, noop].map((reward) => (reward === null ? '-' : String(Number(reward.toFixed(4))))),
    sound ? 'sound' : 'NOT SOUND',
  ])
  const problems = findings.flatMap(({ task, problems }) =>
    problems.map((problem) => printable(`\n${task}: ${problem}`)),
  )
  const sound = findings.filter(({ sound }) => sound).length
  return [
    formatTable([['task', 'oracle', 'noop', ''], ...rows]),
    ...problems,
    `\n${sound} of ${findings.length} sound.`,
  ].join('\n')
}
