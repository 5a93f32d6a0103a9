import { createContext, runInContext } from 'node:vm'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LAST, rewrite } from '../../src/agent/repl/rewrite.ts'

const FORMS = [
  (name, value) => `const ${name} = (0, ${value})`,
  (name, value) => `let {\n k: [${name} = ${value}] } = { k: [] }`,
  (name, value) => `var [, ...${name}] = ['é😀', ${value}]`,
  (name, value) => `function ${name}() {\nreturn ${value} }`,
  (name, value) => `class ${name} { static k = ${value} }`,
  (name) => `let ${name}`,
  (name, value) => `for (var ${name} = ${value}; false; );`,
  (name, value) => `for (var { k: ${name} } of [{ k: ${value} }]) {}`,
  (name, value) => `if (true) var [${name}] = [${value}]; else { var ${name}\n[0].at(0) }`,
  (name, value) => `try { throw 1 } catch { switch (1) { case 1: var { ${name} = ${value} } = {} } }`,
  (name, value) => `{ var ${name} = ${value}; (() => { var ${name} = 0 })() }`,
]
const statement = fc.tuple(fc.constantFrom(...FORMS), fc.integer(), fc.constantFrom(';', '\n', ' // note\n', '/**/;\n'))

test('a later cell sees what a script would, and a cell can be run twice', async () => {
  const property = fc.asyncProperty(fc.array(statement, { maxLength: 8 }), async (statements) => {
    const code = statements.map(([form, value, end], index) => form(`v${index}`, value) + end).join('')
    const probe = `JSON.stringify([${statements.map((_, index) => `String(v${index})`)}])`
    const context = createContext()
    for (const cell of [code, code]) await runInContext(rewrite(cell), context)
    expect((await runInContext(rewrite(probe), context))[LAST]).toBe(runInContext(code + probe, createContext()))
  })
  await fc.assert(property, { seed: 1, numRuns: 100 })
})
