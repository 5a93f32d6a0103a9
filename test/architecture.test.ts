import { readFileSync } from 'node:fs'
import { dirname, relative, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { filesBelow, repository } from './support/project.ts'

/** Imports point down this list, never up. */
const LAYERS =
  'cli vitest reporters index.ts library viewer run report results trial plan gate config harnesses scorers tasks worlds gateway environments evidence analysis files providers validity text input contracts'.split(
    ' ',
  )

const layerOf = (file: string) =>
  relative(repository, file)
    .replace(/^src\//, '')
    .split('/')[0] as string
const sources = [...filesBelow(`${repository}/src`), ...filesBelow(`${repository}/reporters`)].filter((file) =>
  /\.tsx?$/.test(file),
)
const imports = sources.flatMap((file) =>
  [...readFileSync(file, 'utf8').matchAll(/(?:from |import ?\(?)'([^']+)'/g)].map(([, specifier = '']) => ({
    edge: `${relative(repository, file)} imports ${specifier}`,
    from: layerOf(file),
    to: specifier.startsWith('.') ? layerOf(resolve(dirname(file), specifier)) : specifier,
    local: specifier.startsWith('.'),
  })),
)

function isAllowed(from: string, to: string) {
  if (from === to) return true
  if (from === 'agent' || to === 'agent') return ['contracts', 'input', 'providers'].includes(to)
  if (from === 'harnesses' && (to === 'worlds' || to === 'tasks')) return false
  return LAYERS.includes(from) && LAYERS.indexOf(from) < LAYERS.indexOf(to)
}

test('each folder imports only from those below it', () => {
  const local = imports.filter(({ local }) => local)
  expect(local.length).toBeGreaterThan(500)
  expect(local.filter(({ from, to }) => !isAllowed(from, to)).map(({ edge }) => edge)).toEqual([])
})

test('no files import each other in a circle as they load', () => {
  const loadedBy = (file: string) =>
    [...readFileSync(file, 'utf8').matchAll(/^(?:import|export) (?!type )(?:[^'=]*? from )?'(\.[^']+)'/gm)].map(
      ([, specifier]) => resolve(dirname(file), specifier),
    )
  const seen = new Set<string>()
  const circlesFrom = (file: string, way: string[]): string[] => {
    const name = relative(repository, file)
    if (way.includes(name)) return [[...way.slice(way.indexOf(name)), name].join(' > ')]
    if (seen.has(name)) return []
    seen.add(name)
    return loadedBy(file).flatMap((next) => circlesFrom(next, [...way, name]))
  }
  expect(sources.flatMap(loadedBy).length).toBeGreaterThan(500)
  expect(sources.flatMap((file) => circlesFrom(file, []))).toEqual([])
})

test('the analysis imports nothing that does input or output', () => {
  expect(imports.filter(({ from, to }) => from === 'analysis' && /^node:(?!module|crypto)/.test(to))).toEqual([])
})

test('the contracts hold no logic', () => {
  const withLogic = sources.filter(
    (file) =>
      layerOf(file) === 'contracts' && /^(export )?(async )?(function|class) /m.test(readFileSync(file, 'utf8')),
  )
  expect(withLogic).toEqual([])
})

test('the report shows verdicts, and never asks the gate for one', () => {
  const deciding = imports.filter(({ from, to }) => from === 'report' && to === 'gate')
  expect(deciding.map(({ edge }) => edge)).toEqual([])
})
