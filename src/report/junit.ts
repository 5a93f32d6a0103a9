import { BufferedFile } from '../files/buffered-file.ts'
import { version } from '../input/own-package.ts'
import type { TestCase, Verdict } from '../results/cases.ts'

export function writeJunit(file: string, suites: { name: string; cases: TestCase[] }[]): void {
  const xml = new BufferedFile(file)
  const { skipped, ...totals } = counts(suites.flatMap(({ cases }) => cases))
  xml.write(`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites${attributes({ name: 'aec', ...totals })}>\n`)
  for (const suite of suites) {
    xml.write(`  <testsuite${attributes({ name: suite.name, ...counts(suite.cases) })}>\n`)
    writeProperties(xml, suite.cases)
    for (const { name, verdict, seconds } of suite.cases) {
      const tag = { passed: null, failed: 'failure', skipped: 'skipped' }[verdict.state]
      const { message } = verdict
      // Some readers show the attribute, and GitLab shows the text.
      const body = tag ? `<${tag}${attributes({ message })}>${escapeXml(message)}</${tag}>` : ''
      xml.write(
        `    <testcase${attributes({ classname: suite.name, name, time: seconds.toFixed(3) })}>${body}</testcase>\n`,
      )
    }
    xml.write('  </testsuite>\n')
  }
  xml.write('</testsuites>\n')
  xml.close()
}

/** The JUnit schema allows properties on a suite and not on a case, so each is named after its case. */
function writeProperties(xml: BufferedFile, cases: TestCase[]): void {
  xml.write(`    <properties>\n      <property${attributes({ name: 'vitest-aec', value: version })}/>\n`)
  for (const { name, facts } of cases) {
    for (const [fact, value] of Object.entries(facts)) {
      if (value != null) xml.write(`      <property${attributes({ name: `${name}.${fact}`, value })}/>\n`)
    }
  }
  xml.write('    </properties>\n')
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
