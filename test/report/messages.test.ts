import { spawnSync } from 'node:child_process'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { jsonFault } from '../../src/input/json-fault.ts'
import { excerptOf } from '../../src/text/excerpt.ts'
import { needs } from '../support/needs.ts'

test("an excerpt of Node's crash has the error, and no frame of its stack", () => {
  const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', 'await import("no-such-package")'])
  expect(excerptOf(String(stderr))).toMatch(/Cannot find package 'no-such-package'/)
  expect(excerptOf(String(stderr))).not.toMatch(/^\s+at /m)
})

test("an excerpt of Python's crash has each error and no frame, but keeps the place of a syntax error", ({ skip }) => {
  needs(skip, 'python3')
  const crash = (program: string) => excerptOf(String(spawnSync('python3', ['-c', program]).stderr))
  expect(crash('import json\ntry: json.loads("")\nexcept ValueError: raise KeyError("total")')).toBe(
    "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)\nKeyError: 'total'",
  )
  expect(crash('x = 1\nx x')).toMatch(/^File "<string>", line 2\n.*\nSyntaxError/s)
})

test('a stray word in JSON is placed on its line', () => {
  const property = fc.property(fc.array(fc.jsonValue({ maxDepth: 2 })), fc.nat(), (values, choice) => {
    const lines = values.map((value) => `${JSON.stringify(value)},`)
    const at = choice % (lines.length + 1)
    const text = ['[', ...lines.toSpliced(at, 0, ' oops,'), '0]'].join('\n')
    let thrown: unknown
    try {
      JSON.parse(text)
    } catch (error) {
      thrown = error
    }
    expect(jsonFault(text, thrown)).toEqual({ line: at + 2, column: 2, message: "Unexpected token 'o'" })
  })
  fc.assert(property, { seed: 1 })
})
