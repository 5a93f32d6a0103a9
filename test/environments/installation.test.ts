import { execFileSync } from 'node:child_process'
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, relative } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { installationOf } from '../../src/environments/index.ts'
import { wrappedPrograms } from '../../src/environments/installation/wrapper.ts'
import { ownPath } from '../../src/input/own-package.ts'
import { needs } from '../support/needs.ts'
import { needsMode, openBox, readable, run, SANDBOX, tree } from './boxes.ts'

const PRIVATE = { 'notes.txt': '', '.env': '', 'tasks/a/task.toml': '' }

const inProject = (root) => ({ root: null, projects: [root], withheld: [] })

function link(root, from, to) {
  mkdirSync(dirname(`${root}/${from}`), { recursive: true })
  symlinkSync(to, `${root}/${from}`)
}

/** The command prints "ok" with no mounts, and the user's other files stay out of sight. */
async function expectToRun(root, command, unseen = []) {
  const programs = command.filter((word) => word.startsWith('/'))
  const box = await openBox(SANDBOX, { programs, bounds: inProject(root) })
  expect(await run(box, command)).toMatchObject({ stdout: 'ok\n', stderr: '' })
  expect(await readable(box, root, [...Object.keys(PRIVATE), ...unseen])).toEqual([])
}

describe("in the sandbox, these run with no mounts, and the user's other files stay hidden", () => {
  needsMode(SANDBOX)

  test('a global npm package', async () => {
    const root = tree({
      ...PRIVATE,
      'npm/etc/npmrc': '',
      'npm/lib/node_modules/agent/cli.js': '#!/usr/bin/env node\nconsole.log(require("dep"))',
      'npm/lib/node_modules/agent/node_modules/dep/index.js': 'module.exports = "ok"',
    })
    link(root, 'npm/bin/agent', '../lib/node_modules/agent/cli.js')
    await expectToRun(root, [`${root}/npm/bin/agent`], ['npm/etc/npmrc'])
  })

  test('a TypeScript agent in the repository of its tasks, with a workspace package', async () => {
    const root = tree({
      ...PRIVATE,
      'package.json': '{"type":"module"}',
      'tsconfig.json': '{}',
      'agent/main.ts': 'import { k } from "../src/letters.js"\nimport o from "@team/shared"\nconsole.log(o + k)',
      'agent/.env': '',
      'src/letters.ts': 'export const k: string = "k"',
      'src/scoring.ts': '',
      'packages/shared/index.js': 'export default "o"',
      'packages/shared/.git/config': '',
    })
    link(root, 'node_modules/@team/shared', '../../packages/shared')
    link(root, 'node_modules/project', '..')
    const unseen = ['agent/.env', 'src/scoring.ts', 'packages/shared/.git/config', 'node_modules/project/notes.txt']
    await expectToRun(root, [ownPath('node_modules/.bin/jiti'), `${root}/agent/main.ts`], unseen)
  })

  test('a Python script at the top of the project, in a virtual environment with an editable package', async ({
    skip,
  }) => {
    needs(skip, 'python3')
    const root = tree({
      ...PRIVATE,
      'main.py': 'import helper\nimport editable\nprint(helper.o + editable.k)',
      'helper.py': 'from parts import letter\no = letter.o',
      'parts/letter.py': 'o = "o"',
      'editable/__init__.py': 'from .more import k',
      'editable/more.py': 'k = "k"',
    })
    execFileSync('python3', ['-m', 'venv', '--without-pip', `${root}/.venv`])
    const python = `${root}/.venv/bin/python`
    const site = String(execFileSync(python, ['-c', 'import site; print(site.getsitepackages()[0])'])).trim()
    writeFileSync(`${site}/project.pth`, `${root}\n`)
    await expectToRun(root, [python, `${root}/main.py`])
  })

  test('a conda environment behind a pyenv shim', async () => {
    const root = tree({
      ...PRIVATE,
      '.pyenv/version': 'conda\n',
      '.pyenv/shims/agent': '#!/bin/sh\nexit 1',
      '.pyenv/versions/conda/conda-meta/history': '',
      '.pyenv/versions/conda/etc/word': 'ok\n',
      '.pyenv/versions/conda/bin/agent': '#!/bin/sh\ncat "$(dirname "$0")/../etc/word"',
    })
    await expectToRun(root, [`${root}/.pyenv/shims/agent`])
  })

  test('a wrapper script, which gains what it starts and not what it mentions', async () => {
    const root = tree({
      ...PRIVATE,
      'run.sh':
        '#!/bin/sh\nHERE="$(cd "$(dirname "$0")" && pwd)"\nexec node "$HERE/app/dist/cli.js" "$HERE/notes.txt" "$@"',
      'app/package.json': '{}',
      'app/vitest.config.ts': '',
      'app/word': 'ok',
      'app/dist/cli.js': 'console.log(require("fs").readFileSync(__dirname + "/../word", "utf8"))',
    })
    await expectToRun(root, [`${root}/run.sh`])
  })

  test('a script of ours runs although our package is hidden', async () => {
    const program = ownPath('dist/src/environments/network/proxy.js')
    const box = await openBox(SANDBOX, { programs: [program], hidden: [ownPath('dist')] })
    expect(await run(box, ['node', program])).toMatchObject({ code: 0, stderr: '' })
    expect(await readable(box, ownPath(), ['dist/src/environments/index.js', 'src/environments/index.ts'])).toEqual([])
  })

  test('an import of a hidden file grants nothing', async () => {
    const root = tree({ ...PRIVATE, 'agent.mjs': 'import "./world.mjs"', 'world.mjs': '' })
    const box = await openBox(SANDBOX, { programs: [`${root}/agent.mjs`], hidden: [`${root}/world.mjs`] })
    expect(await readable(box, root, ['agent.mjs', 'world.mjs'])).toEqual(['agent.mjs'])
  })
})

test("a script's own files are its folder, its imports and what it names, and not its dependencies", () => {
  const root = tree({
    ...PRIVATE,
    'agent/main.mjs': 'import "dep"; await import("../lib/a.mjs"); read("prompt.md"); append("calls.log")',
    'agent/prompt.md': '',
    'agent/calls.log': '',
    'lib/a.mjs': 'export * from "../agent/main.mjs"',
    'node_modules/dep/index.js': '',
  })
  const { files } = installationOf(`${root}/agent/main.mjs`, inProject(root))
  expect(files.map((file) => relative(root, file))).toEqual(['agent', 'agent/main.mjs', 'agent/prompt.md', 'lib/a.mjs'])
  expect(installationOf(process.execPath).files).toEqual([])
})

test('no wrapper script makes a data file count as a program', () => {
  const root = tree({ data: '' })
  const piece = fc.constantFrom(
    'exec ',
    '"$@"',
    ' ',
    '\n',
    '"',
    "'",
    'A=',
    '$A',
    '$(dirname "$0")',
    '/data',
    `"${root}/data"`,
  )
  const property = fc.property(fc.array(piece, { size: 'medium' }), (pieces) => {
    expect(wrappedPrograms(pieces.join(''), root).filter((name) => name.startsWith('/'))).toEqual([])
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
