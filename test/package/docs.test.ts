import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { suiteSchema } from '../../src/contracts/suite-schema.ts'
import { violations } from '../../src/input/validate.ts'
import { createProject, repository } from '../support/project.ts'

const pages = [
  'README.md',
  ...readdirSync(join(repository, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]
const read = (page: string) => readFileSync(join(repository, page), 'utf8')
const blocks = (page: string, language: string) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code)

test('the examples of the library and of the config run', async () => {
  const [script, handWritten, vitestConfig] = blocks('docs/reference/library.md', 'ts')
  const [config] = blocks('docs/reference/suites.md', 'ts')
  const project = createProject({ 'script.mjs': script, 'dam.aec.ts': handWritten, 'vitest.config.ts': vitestConfig })
  project.write({ 'aec.config.ts': "export default { defaults: { isolation: 'development_same_user' } }" })
  expect((await execa(process.execPath, ['script.mjs'], { cwd: project.root, env: { FORCE_COLOR: '0' } })).stdout).toBe(
    '[ 1, 0, 1, 0, 1, 0 ]',
  )
  project.write({ 'aec.config.ts': config.replace('defaults: {', "defaults: { isolation: 'development_same_user',") })
  expect((await project.vitest(['run', '--project', 'aec'])).stdout).toMatch(/Tests +31 passed/)
  expect(project.read('reports/aec.xml')).toContain('tests="31"')
})

test('every suite in the docs fits the schema', () => {
  const suites = pages
    .flatMap((page) => blocks(page, 'yaml').map((code) => parse(code, { merge: true })))
    .filter((value) => value.agents || value.treatments || value.gate)
  expect(suites.length).toBeGreaterThan(5)
  for (const suite of suites) expect(violations(suiteSchema, { tasks: ['t'], ...suite })).toEqual([])
})

test('the reference of keys, commands and records is up to date, and gives every key a meaning', async () => {
  await execa(process.execPath, ['scripts/write-reference.mjs', '--check'], { cwd: repository })
  expect(read('docs/reference/keys.md').match(/^.*\| +\|$/gm)).toBeNull()
})

test('the guide is under 50 kB', () => {
  expect(
    pages
      .filter((page) => page.includes('/guide/'))
      .map(read)
      .join('').length,
  ).toBeLessThan(50_000)
})

test('every link in the docs leads somewhere, and the README lists every page', () => {
  const anchors = (file: string) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(repository, dirname(page), path) : join(repository, page)
      return existsSync(file) && (!anchor || anchors(file).includes(anchor)) ? [] : [`${page} ${link}`]
    }),
  )
  expect(broken).toEqual([])
  expect(pages.slice(1).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([])
})
