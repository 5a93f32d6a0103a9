import { appendFileSync } from 'node:fs'
import type { Summary } from '../contracts/summary.ts'
import { gateCaseName } from '../results/cases.ts'
import { asMarkdown, type Block } from './blocks.ts'
import { MARKDOWN_ROOM } from './breakdown-blocks.ts'
import { summaryBlocks } from './summary-blocks.ts'

/** GitHub takes 65,536 characters in a comment; the rest is for whoever posts it. */
const MAX_BYTES = 60_000
const MAX_FAILURES = 10
const MAX_MESSAGE = 300

interface Results {
  summary: Summary
  failures: { name: string; message: string }[]
}

/** `summary.md`. What failed comes first, so that it survives a cut. */
export function renderMarkdown({ summary, failures }: Results): string {
  const gates = new Set(summary.suites.map(({ name }) => gateCaseName(name)))
  const failed = failures.toSorted((a, b) => Number(gates.has(b.name)) - Number(gates.has(a.name)))
  const lines = failed
    .slice(0, MAX_FAILURES)
    .map(({ name, message }) => `${name}: ${message.split('\n', 1)[0]?.slice(0, MAX_MESSAGE)}`)
  const head: Block[] = failed.length > 0 ? [{ heading: `Failed test cases: ${failed.length}` }, { lines }] : []
  const whole = Buffer.from(asMarkdown([...head, ...summaryBlocks(summary, MARKDOWN_ROOM)]))
  if (whole.length <= MAX_BYTES) return whole.toString()
  return `${whole.subarray(0, whole.lastIndexOf('\n', MAX_BYTES))}\n\nCut to fit a comment. The rest is in summary.json.\n`
}

/** Shows the results on the page of a GitHub Actions job. */
export function addStepSummary(results: Results): void {
  const file = process.env.GITHUB_STEP_SUMMARY
  if (file) appendFileSync(file, `${renderMarkdown(results)}\n`)
}
