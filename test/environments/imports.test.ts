import { writeFileSync } from 'node:fs'
import { relative } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { importedFiles } from '../../src/environments/installation/imports.ts'
import { importsIn } from '../../src/input/imports.ts'
import { tree } from './boxes.ts'

const saved = fc.record({ start: fc.constantFrom('', '\uFEFF'), ending: fc.constantFrom('\n', '\r\n') })
const save = (lines, { start, ending }) => start + lines.join('\n').replaceAll('\n', ending)

test('every JavaScript import is found in order, with whether it is a statement, however the file is saved', () => {
  const statements = [
    'import %',
    'import a from %;',
    '  import * as $a from %',
    'import a, {\n  b as c,\n  type D,\n} from %',
    'import{a}from%',
    'import a from % with { type: "json" }',
    'export * from %',
    'export type { A } from %',
  ]
  const calls = ['const a = require(%)', 'await import(\n  %\n)', 'import(%)', 'f();import{a}from%']
  const others = ['', 'export const from = 1', 'export { a }', 'f(import.meta.url, "./a")', 'required("./a")']
  const line = fc.record({
    form: fc.constantFrom(...statements, ...calls, ...others),
    specifier: fc.stringMatching(/^(\.\/|\.\.\/|@a\/|#|node:)?[a-z][a-zé /.-]{0,8}$/),
    quote: fc.constantFrom('"', "'"),
  })
  const property = fc.property(fc.array(line), saved, (lines, way) => {
    const source = save(
      lines.map(({ form, specifier, quote }) => form.replace('%', quote + specifier + quote)),
      way,
    )
    expect(importsIn(source)).toEqual(
      lines
        .filter(({ form }) => form.includes('%'))
        .map(({ form, specifier }) => ({ specifier, isStatement: statements.includes(form) })),
    )
  })
  fc.assert(property, { seed: 6, numRuns: 300 })
})

test('a Python script brings just the modules that it reaches, through any form of import and any cycle', () => {
  const modules = ['a', 'b', 'c', 'd', 'e']
  const root = tree({ 'pkg/__init__.py': '' })
  const absolute = [
    'import pkg.%',
    'import os, pkg.% as other',
    'if True:\n\timport pkg.%  # why',
    'from pkg import %',
    'from pkg.% import name',
    'from pkg.% import *',
    'from pkg import name as other, %',
    'from pkg import (\n    name,\n    %,\n)',
    'from pkg import (\n    name,  # why\n    %,\n)',
    'from pkg import name, \\\n    %',
  ]
  const lines = (forms) =>
    fc.array(fc.tuple(fc.constantFrom('# import pkg.%', ...forms), fc.constantFrom(...modules)), { maxLength: 2 })
  const inner = lines([...absolute, 'from . import %', 'from .% import name', 'from ..pkg import %'])
  const sources = fc.record({ main: lines(absolute), ...Object.fromEntries(modules.map((name) => [name, inner])) })
  const fileOf = (name) => (name === 'main' ? 'main.py' : `pkg/${name}.py`)
  const property = fc.property(sources, saved, (sources, way) => {
    for (const [name, imports] of Object.entries(sources))
      writeFileSync(
        `${root}/${fileOf(name)}`,
        save(
          imports.map(([form, module]) => form.replace('%', module)),
          way,
        ),
      )
    const reached = new Set(['main'])
    for (const name of reached)
      for (const [form, module] of sources[name]) if (!form.startsWith('#')) reached.add(module)
    const expected = [...[...reached].map(fileOf), ...(reached.size > 1 ? ['pkg/__init__.py'] : [])]
    expect(
      importedFiles(`${root}/main.py`, 'python3')
        .map((file) => relative(root, file))
        .sort(),
    ).toEqual(expected.sort())
  })
  fc.assert(property, { seed: 6, numRuns: 200 })
})
