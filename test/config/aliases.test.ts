import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { readYamlSource } from '../../src/config/yaml-source.ts'
import { createProject } from '../support/project.ts'

// So few names that anchors are often defined again, and aliases often stand inside anchored values.
const name = fc.constantFrom('a', 'b', 'c')
const anchored = (text) =>
  fc.tuple(fc.option(name, { freq: 2 }), text).map(([anchor, value]) => (anchor ? `&${anchor} ${value}` : value))
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    anchored(fc.constantFrom('1', 'true', 'null', 'text', '"007"')),
    name.map((anchor) => `*${anchor} `),
    anchored(fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join(', ')}]`)),
    anchored(
      fc
        .tuple(tie('value'), tie('value'), fc.constantFrom('', '<<: *base , '))
        .map(([p, q, merge]) => `{ ${merge}p: ${p}, q: ${q} }`),
    ),
  ),
}))
const HEAD = '- [&c { r: &b [&a 0, *a ] }, &base { q: *c , s: *a }]\n'

function reader() {
  const project = createProject()
  return (text) => {
    project.write({ 'a.yaml': text })
    return readYamlSource(project.path('a.yaml'), []).value
  }
}

test("aliases and merges expand as in the library's own parse, and a value that holds itself is refused", () => {
  const read = reader()
  const property = fc.property(fc.array(value, { maxLength: 6 }), (items) => {
    const text = HEAD + items.map((item) => `- ${item}\n`).join('')
    const expected = parse(text, { merge: true, maxAliasCount: -1 })
    if (holdsItself(expected)) expect(() => read(text)).toThrow('is part of the value that it stands for')
    else expect(read(text)).toEqual(expected)
  })
  fc.assert(property, { seed: 2, numRuns: 200 })
})

test('a value of env arrives as typed through any chain of aliases, and the same value elsewhere is read as YAML', () => {
  const read = reader()
  const typed = fc.oneof(fc.stringMatching(/^0{0,2}\d{1,3}(\.\d?0)?$/), fc.constantFrom('true', '0x1F', '1e3', 'no'))
  const property = fc.property(typed, fc.nat(4), (text, links) => {
    const chain = Array.from({ length: links }, (_, link) => `x-${link + 1}: &m${link + 1} { <<: *m${link} }\n`)
    expect(read(`x-0: &m0 { A: ${text} }\n${chain.join('')}env: *m${links}\nother: *m${links}\n`)).toEqual({
      env: { A: text },
      other: { A: parse(text) },
    })
  })
  fc.assert(property, { seed: 2, numRuns: 50 })
})

function holdsItself(value, above = []) {
  if (typeof value !== 'object' || value === null) return false
  return above.includes(value) || Object.values(value).some((item) => holdsItself(item, [...above, value]))
}
