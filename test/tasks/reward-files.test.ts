import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readDetails, readMetrics } from '../../src/scorers/verifier/results.ts'
import { createProject } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le')
const folderWith = (name: string, content: string | Buffer) => createProject({ [name]: content }).root

test('a reward is the same with a byte-order mark, CRLF, padding or blank lines', () => {
  const project = createProject()
  const space = fc.stringMatching(/^( |\t|\r?\n){0,4}$/)
  const rewards = fc.double({ min: 0, max: 1, noNaN: true })
  fc.assert(
    fc.property(rewards, fc.constantFrom('', '\uFEFF'), space, space, (reward, mark, before, after) => {
      const saved = (text: string) => mark + before + text + after
      const json = saved(`{\r\n  "reward": ${reward}\r\n}`)
      project.write({ 'a/reward.txt': saved(String(reward)), 'b/reward.json': json, 'b/details.json': json })
      expect([readMetrics(project.path('a')), readMetrics(project.path('b'))]).toEqual([
        { metrics: { reward } },
        { metrics: { reward } },
      ])
      expect(readDetails(project.path('b'))).toEqual({ details: { reward } })
    }),
    { seed: 1, numRuns: 50 },
  )
})

test.for([
  ['reward.txt', 'that is not UTF-8 text', utf16('1\r\n')],
  ['reward.json', 'that is not UTF-8 text', utf16('{"reward": 1}')],
  ['reward.txt', 'with no reward in it: "0,5"', '0,5\n'],
  ['reward.txt', 'with no reward in it', `${'1'.repeat(1_000_000)}x`],
  ['reward.json', 'that is not JSON: "[1,]"', '[1,]'],
  ['reward.json', 'of over 1048576 bytes', `{"reward": 1, "log": "${'x'.repeat(1 << 20)}"}`],
] as const)('a %s %s is named so', ([name, cause, content]) => {
  expect(readMetrics(folderWith(name, content))).toEqual({ metrics: {}, fault: `wrote a ${name} ${cause}` })
})

test.for([
  ['not UTF-8 text', utf16('{}')],
  ['not JSON', '{"a": NaN}'],
  ['over 64 levels deep', `${'['.repeat(65)}${']'.repeat(65)}`],
] as const)('details that are %s are left out, with the cause', ([cause, content]) => {
  expect(readDetails(folderWith('details.json', content))).toEqual({
    details: null,
    fault: expect.stringContaining(cause),
  })
})

test('a verifier that writes UTF-16 scores nobody 0', async () => {
  const task = { 'tests/test.sh': String.raw`printf '\xff\xfe1\0' > /logs/verifier/reward.txt` }
  const { records } = await runScripts({ a: 'echo 42' }, { task })
  expect(records.a.evaluation).toMatchObject({
    reward: null,
    invalid_reason: { code: 'verifier_unhealthy', message: expect.stringContaining('not UTF-8') },
  })
})
