import { relative } from 'node:path'
import { placeOf } from '../evidence/open-package.ts'
import { gateCaseName } from '../results/cases.ts'
import type { Report } from '../results/judge-run.ts'
import { asText } from './blocks.ts'
import { briefBlocks } from './brief-blocks.ts'
import { summaryBlocks } from './summary-blocks.ts'

const MAX_FAILURES = 10
const SCREEN_LINES = 40

/** What every run ends with. */
export function renderReport({ summary, manifest, failures, folder: read }: Report): string {
  const folder = placeOf(read)
  const near = relative(process.cwd(), folder)
  const advice =
    manifest.status !== 'completed'
      ? 'The run was cut short. Continue it with --resume, or AEC_RESUME=1 under Vitest.\n'
      : failures.length > 0
        ? 'To read the trials, open the run\'s report.html or run "aec view".\n'
        : ''
  const whole = asText(summaryBlocks(summary))
  const isLong = summary.suites.length > 2 && whole.split('\n').length > SCREEN_LINES
  return `${isLong ? asText(briefBlocks(summary)) : whole}\n\n${advice}Run: ${near.startsWith('..') ? folder : near}`
}

/** What --json prints of a run. */
export function reportData({ folder, manifest, summary, failures }: Report): object {
  return { run_id: manifest.run_id, folder: placeOf(folder), status: manifest.status, ...summary, failures }
}

/** Cases that failed for one reason are shown once. A gate's grounds follow with its suite. */
export function renderFailures({ failures, summary }: Report): string {
  const gates = new Set(summary.suites.map(({ name }) => gateCaseName(name)))
  const groups = new Map<string, { name: string; count: number }>()
  for (const { name, message: whole } of failures) {
    const message = gates.has(name) ? whole.replace(/\n.*/s, '') : whole
    groups.set(message, { name: groups.get(message)?.name ?? name, count: (groups.get(message)?.count ?? 0) + 1 })
  }
  const lines = [...groups].map(
    ([message, { name, count }]) =>
      `FAIL ${name}${count > 1 ? ` and ${count - 1} more` : ''}\n  ${message.replaceAll('\n', '\n  ')}\n\n`,
  )
  if (lines.length <= MAX_FAILURES) return lines.join('')
  return `${lines.slice(0, MAX_FAILURES - 1).join('')}${lines.length - MAX_FAILURES} other reasons are in junit.xml.\n\n${lines.at(-1)}`
}
