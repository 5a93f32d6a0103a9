import { mkdirSync, symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { withPackagePaths } from '../../src/harnesses/node-packages.ts'
import { has } from '../support/needs.ts'
import { answerTask, createProject, SAME_USER } from '../support/project.ts'

test("a command finds the project's packages from the workspace", async () => {
  const commands = [
    ['npx', '-y', 'tool'],
    ['node', '--import', 'tool/register'],
    ['node', '--no-warnings', '--require=tool/register'],
  ]
  const agents = commands.map((start, index) => [
    `a${index}`,
    { harness: 'command', command: [...start, '../agent/main.cjs', '-r', 'own'], env: { npm_config_offline: 'true' } },
  ])
  const isolation = has('bwrap') ? 'sandbox' : SAME_USER
  const project = createProject({
    ...answerTask(),
    'agent/main.cjs': 'console.log(globalThis.answer)',
    'node_modules/tool/package.json': { exports: { './register': { import: './a.mjs', require: './a.cjs' } } },
    'node_modules/tool/a.mjs': 'globalThis.answer = 42',
    'node_modules/tool/a.cjs': 'globalThis.answer = 41',
    'node_modules/tool/cli.cjs': '#!/usr/bin/env node\nglobalThis.answer = 42; require(process.argv[2])',
    'suites/s.yaml': { tasks: ['../tasks'], isolation, answer_file: 'output.md', agents: Object.fromEntries(agents) },
  })
  mkdirSync(project.path('node_modules/.bin'), { recursive: true })
  symlinkSync('../tool/cli.cjs', project.path('node_modules/.bin/tool'))
  await project.aec(['run'])
  const rewards = project.records().map(({ agent, evaluation }) => [agent.name, evaluation.reward])
  expect(Object.fromEntries(rewards)).toEqual({ a0: 1, a1: 1, a2: 0.5 })
})

test('a package that is not installed is refused, unless npx has a network', () => {
  const agent = { folder: createProject({}).root, network: [] }
  expect(() => withPackagePaths(['npx', 'absent'], agent)).toThrow('npx would have to download "absent"')
  expect(() => withPackagePaths(['node', '--import', 'absent'], agent)).toThrow('"absent", after --import')
  expect(withPackagePaths(['npx', 'absent'], { ...agent, network: ['127.0.0.1:4873'] })).toEqual(['npx', 'absent'])
})
