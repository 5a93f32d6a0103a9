import { execFileSync } from 'node:child_process'
import { resolve } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { faultIn, patternOf } from '../../src/scorers/checks.ts'
import { judgeChat, verdictIn } from '../../src/scorers/judge/prompt.ts'
import { lastNumberIn, onlyNumberIn } from '../../src/scorers/last-number.ts'
import { compile } from '../../src/tasks/dataset/template.ts'

const textOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 })
const hostile = textOf(...'a \'"`$\\*;(){}[]|.+?^-\n#', '$(id)', '{{x}}')
const check = (arbitrary, predicate, numRuns = 500) =>
  fc.assert(fc.property(arbitrary, predicate), { seed: 1, numRuns })

test('a field is one word in a command, whatever quotes stand around it', () => {
  const fill = compile(`# it's so\nprintf '%s\\0' {{x}} "<{{x}}>" '<{{x}}>' "$(printf %s. {{x}})"`, 'command')
  check(
    hostile,
    (x) => {
      for (const shell of ['sh', 'bash'])
        expect(execFileSync(shell, ['-c', fill({ x })]).toString()).toBe(`${x}\0<${x}>\0<${x}>\0${x}.\0`)
    },
    60,
  )
})

test('a field is literal in a pattern, and is not filled in again', () => {
  check(hostile, (x) => {
    const pattern = patternOf(compile('^{{x}}$', 'pattern')({ x }))
    expect([pattern.test(x), pattern.test(`${x}a`)]).toEqual([true, false])
    expect(compile('{{ x }} \\{{x}} {{y.0}}', 'text')({ x, y: [null] })).toBe(`${x} {{x}} `)
  })
})

test('a field cannot lead a path out of its folder, or be an option', () => {
  const attempt = (template, x) => {
    try {
      return [compile(template, 'path')({ x })]
    } catch {
      return []
    }
  }
  check(textOf('a', '.', '/', '..', '~'), (x) => {
    for (const path of ['/in/{{x}}', '/in/.{{x}}', '/in/{{x}}{{x}}'].flatMap((template) => attempt(template, x)))
      expect(resolve(path)).toMatch(/^\/in\/./)
  })
  expect(attempt('../hidden/{{x}}', 'a/b.c')).toEqual(['../hidden/a/b.c'])
  expect(() => compile('{{x}}', 'ref')({ x: '--upload-pack=x' })).toThrow('cannot start with "-"')
})

test('a number is read back as it is usually written', () => {
  check(fc.integer({ min: -1e9, max: 1e9 }), (cents) => {
    const number = cents / 100
    for (const text of [String(number), number.toLocaleString('en-US'), number.toExponential()])
      expect([lastNumberIn(`From 7, it is **${text}**.`), onlyNumberIn(text)]).toEqual([number, number])
  })
  const texts = [
    '9.81 m/s^2 of CO2',
    'pages 3-5',
    '1,2,3',
    'it is -$1,200.50.',
    '−.5',
    'x^{-2} 10%',
    'so...5',
    'none',
    'v12',
  ]
  expect(texts.map(lastNumberIn)).toEqual([9.81, 5, 3, -1200.5, -0.5, 10, 5, null, null])
})

test('the built-in checks pass an answer in any fair form, and fail a wrong one', () => {
  const passes = (text, given) => faultIn(text, given) === null
  const schema = { type: 'object', required: ['a'] }
  expect([
    passes(' Cafe\u0301\n', { kind: 'equals', anyOf: ['no', 'Café'] }),
    passes('PARIS', { kind: 'equals', anyOf: ['Paris'], ignoreCase: true }),
    passes('A: x\nA: y', { kind: 'equals', anyOf: ['y'], extract: 'A: (.*)' }),
    passes('0.33', { kind: 'number', expected: 0.3, within: 0.03 }),
    passes('```json\n{"a":1}\n```', { kind: 'json_schema', schema }),
  ]).not.toContain(false)
  expect([
    passes('PARIS', { kind: 'contains', anyOf: ['Paris'] }),
    passes('9007199254740990', { kind: 'number', expected: 9007199254740991, within: 0 }),
    passes('', { kind: 'number', expected: 0, within: 0 }),
    passes('{"b":1}', { kind: 'json_schema', schema }),
    passes('b', { kind: 'matches', pattern: '^a' }),
  ]).not.toContain(true)
})

test("an answer cannot close its fence, or be taken for the judge's verdict", () => {
  const fenceOf = (answer) =>
    /<\/answer-\w+>(?=\n\nGrade)/.exec(judgeChat('Rubric.', { answer }).messages[0].content)[0]
  expect(fenceOf(fenceOf(''))).not.toBe(fenceOf(''))
  const replies = [
    '{"reason":"","score":2}',
    '{"score":1}',
    '{"reason":"","score":"1"}',
    'It says {"reason":"","score":1}',
  ]
  expect(replies.map(verdictIn)).toEqual([null, null, null, null])
  expect(verdictIn('<think>Hm.</think>\n{"reason":"So.","score":0.5}')).toEqual({ reason: 'So.', score: 0.5 })
})
