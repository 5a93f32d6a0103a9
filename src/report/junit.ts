import type { TrialRecord } from '../contracts/record.ts'
import { BufferedFile } from './buffered-file.ts'
import type { Verdict } from './cases.ts'

export interface TestCase {
  name: string
  verdict: Verdict
  seconds: number
  properties: string
}

/** Keeps of a record only what JUnit shows. */
export function testCase(name: string, verdict: Verdict, record: TrialRecord | null): TestCase {
  if (!record) return { name, verdict, seconds: 0, properties: '' }
  const { timing, evaluation, outcome, usage } = record
  const facts = {
    reward: evaluation.reward,
    ...outcome,
    provider_error: outcome.provider_error?.message,
    cost_usd: usage.cost_usd,
  }
  const properties = Object.entries(facts).flatMap(([name, value]) =>
    value == null ? [] : [`<property${attributes({ name, value })}/>`],
  )
  return {
    name,
    verdict,
    seconds: (timing.agent_seconds ?? 0) + (timing.verifier_seconds ?? 0),
    properties: properties.join(''),
  }
}

export function writeJunit(file: string, suites: { name: string; cases: TestCase[] }[]): void {
  const xml = new BufferedFile(file)
  const { skipped, ...totals } = counts(suites.flatMap(({ cases }) => cases))
  xml.write(`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites${attributes({ name: 'aec', ...totals })}>\n`)
  for (const suite of suites) {
    xml.write(`  <testsuite${attributes({ name: suite.name, ...counts(suite.cases) })}>\n`)
    for (const { name, verdict, seconds, properties } of suite.cases) {
      const tag = { passed: null, failed: 'failure', skipped: 'skipped' }[verdict.state]
      const result = tag ? `<${tag}${attributes({ message: verdict.message })}/>` : ''
      const body = `${properties && `<properties>${properties}</properties>`}${result}`
      xml.write(
        `    <testcase${attributes({ classname: suite.name, name, time: seconds.toFixed(3) })}>${body}</testcase>\n`,
      )
    }
    xml.write('  </testsuite>\n')
  }
  xml.write('</testsuites>\n')
  xml.close()
}

function counts(cases: TestCase[]): Record<string, number | string> {
  const count = (state: Verdict['state']): number => cases.filter(({ verdict }) => verdict.state === state).length
  const time = cases.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3)
  return { tests: cases.length, failures: count('failed'), errors: 0, skipped: count('skipped'), time }
}

function attributes(values: Record<string, unknown>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${escapeXml(String(value))}"`)
    .join('')
}

/** XML 1.0 has no way at all to write most control characters, or half of a surrogate pair. */
function escapeXml(text: string): string {
  return text
    .replace(/[^\t\n\r\u0020-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu, '\uFFFD')
    .replace(/[<>&"\t\n\r]/g, (char) => `&#${char.charCodeAt(0)};`)
}
