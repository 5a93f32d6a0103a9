// The examples as they ship. The model is scripted, and all else is real.
import { cpSync } from 'node:fs'
import { expect, test } from 'vitest'
import { KEY, repl, resultsOf, systemOf } from '../agent/support.ts'
import { needs } from '../support/needs.ts'
import { createProject, repository, shellAgent } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'
import { gitRepository } from './support.ts'

const sh = (script: string) => `await sh(${JSON.stringify(script)})`

test('bugs in a repository, an MCP server as the treatment, and a Redis for each trial', async ({ skip }) => {
  needs(skip, 'bwrap', 'redis-server')
  const project = createProject()
  const names = ['bugs', 'mcp', 'redis']
  for (const name of names) cpSync(`${repository}/examples/${name}`, project.path(name), { recursive: true })
  const model = await scriptedModel((request) => {
    const [result] = resultsOf(request)
    if (result !== undefined) return { content: result }
    const task = textOf(request.messages[1])
    const [, item] = /How many (\w+)/.exec(task) ?? []
    const [, player, points] = /Give (\w+) (\d+)/.exec(task) ?? []
    if (player) return repl('a', sh(`redis-cli zadd scores ${points} ${player}`))
    if (item)
      return systemOf(request).includes('stock')
        ? repl('a', `await mcp.call('stock', 'count', { item: '${item}' })`)
        : { content: 'About 100' }
    // It mends only one of the bugs.
    return repl('a', sh("sed -i 's/line.cents,/line.cents * line.quantity,/' cart.js"))
  })
  const env = { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${model.url}/v1`, AEC_CACHE_DIR: project.path('cache') }
  const { all, exitCode } = await project.aec(['run', ...names.map((name) => `${name}/suite.yaml`)], env)
  expect(exitCode, all).toBe(0)

  const outcomes = project
    .records()
    .map(({ task, treatment, evaluation, tools }) => [`${task.id} ${treatment.name}`, [evaluation.reward, tools]])
  const [called, served] = [{ repl: 1 }, { repl: 1, mcp__stock__count: 1 }]
  expect(Object.fromEntries(outcomes)).toEqual({
    'bugs/total open': [1, called],
    'bugs/discount open': [0, called],
    ...Object.fromEntries(
      ['bolts', 'washers', 'hinges'].flatMap((item) => [
        [`rows/${item} plain`, [0, undefined]],
        [`rows/${item} with-stock`, [1, served]],
      ]),
    ),
    'rows/ada open': [1, called],
    'rows/lin open': [1, called],
  })
  for (const name of names) expect(project.read(`${name}/suite.yaml`).split('\n').length).toBeLessThan(25)
})

test("aec init makes tasks of a repository's fixes, which fail until they are fixed", async ({ skip }) => {
  needs(skip, 'bwrap', 'git')
  const project = createProject()
  const { commit } = gitRepository(project, 'my shop')
  const manifest = { name: 'shop', version: '1.0.0', scripts: { test: 'sh test/run.sh' } }
  commit('Start', { 'package.json': manifest, 'value.js': '41', 'test/run.sh': 'true' })
  commit('Give the right value', { 'value.js': '42', 'test/run.sh': 'grep -q 42 value.js # the fix' })
  commit('Only words', { 'README.md': 'A shop', 'test/notes.txt': 'None' })
  expect((await project.aec(['init', '--repo', 'my shop'])).stdout).toContain('1 commit changed both code and tests')
  const mine = JSON.stringify(shellAgent("grep -q 'right value' && echo 42 > value.js"))
  project.write({ 'suites/bugs.yaml': project.read('suites/bugs.yaml').replace('agents:', `agents:\n  mine: ${mine}`) })
  const { all } = await project.aec(['run'], { AEC_CACHE_DIR: project.path('cache') })
  const rewards = project.records().map(({ agent, evaluation }) => `${agent.name} ${evaluation.reward}`)
  expect(rewards.sort(), all).toEqual(['mine 1', 'nothing 0'])
})
