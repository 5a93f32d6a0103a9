import { execa } from 'execa'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { writeJunit } from '../../src/report/junit.ts'
import { judgeTrial, testCase } from '../../src/results/cases.ts'
import { madeUpSuite } from '../support/made-up-run.ts'
import { needs } from '../support/needs.ts'
import { createProject } from '../support/project.ts'

test('junit.xml carries reward, outcome and cost, and a strict parser reads it whatever was printed', async ({
  skip,
}) => {
  needs(skip, 'xmllint')
  const texts = [
    ']]></x>&amp;"\0\x1b[31m\ud800\uffff',
    ...fc.sample(fc.string({ unit: 'binary' }), { seed: 1, numRuns: 200 }),
  ]
  const { suite, trials } = madeUpSuite({ open: [[0.5, ...texts.map(() => null)]] })
  for (const [index, message] of texts.entries()) {
    const { record } = trials[index + 1]
    record.evaluation.invalid_reason.message = message
    record.outcome.provider_error = { status: 500, message }
  }
  const file = createProject().path('junit.xml')
  writeJunit(file, [
    { name: 's', cases: trials.map(({ id, record }) => testCase(id, judgeTrial(record, suite.config), record)) },
  ])
  const read = async (path: string) => (await execa('xmllint', ['--xpath', path, file])).stdout
  expect(await read('count(//testcase/failure)')).toBe('201')
  expect(await read('count(//failure[. = @message and starts-with(., "invalid")])')).toBe('201')
  const first = (fact: string) =>
    read(`string(//testsuite/properties/property[@name="${trials[0].id}.${fact}"]/@value)`)
  expect(await Promise.all(['reward', 'exit_code', 'cost_usd'].map(first))).toEqual(['0.5', '0', '0'])
  // The schema allows a case no other children.
  expect(await read('count(//testcase/*[not(self::failure or self::skipped)])')).toBe('0')
})
