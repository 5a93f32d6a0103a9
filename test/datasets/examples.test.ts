// The examples as they ship. The models are scripted.
import { cpSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createProject, repository } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'

test('questions by category, and a support conversation, through Vitest', async () => {
  const project = createProject({ 'aec.config.ts': "export default { include: ['*/suite.yaml'] }" })
  for (const name of ['questions', 'support']) {
    cpSync(`${repository}/examples/${name}`, project.path(name), { recursive: true })
    expect(project.read(`${name}/suite.yaml`).split('\n').length).toBeLessThan(25)
  }
  const { url } = await scriptedModel(({ messages }) => {
    const [first, last] = [textOf(messages[0]), textOf(messages.at(-1))]
    const verdict = (passes) => ({ content: JSON.stringify({ reason: 'So.', score: passes ? 1 : 0 }) })
    if (first.includes('and then')) return verdict(first.includes('grants') && last.includes('{"user":"12 days"}'))
    if (first.includes('The right answer')) return verdict(first.includes(' 42.') && last.includes('42'))
    if (first.includes('Your role')) return { content: last === 'When?' ? /\d+ days/.exec(first)[0] : '[END]' }
    if (first.includes('help desk')) return { content: messages.length === 2 ? 'When?' : 'Yes.' }
    return { content: last.includes('17 + 25') ? '42' : 'About 1.6' }
  })
  const env = { OPENAI_API_KEY: 'sk-made-up-key-0123456789', OPENAI_BASE_URL: `${url}/v1` }
  const { all, exitCode } = await project.vitest(['run', '--project', 'aec'], env)
  expect(exitCode, all).toBe(0)
  const [questions, support] = project.json('.aec/runs/latest/summary.json').suites.map(({ arms }) => arms[0])
  const means = (estimates) => Object.entries(estimates).map(([name, { mean }]) => [name, Math.round(mean * 6)])
  expect(Object.fromEntries(means(questions.metrics))).toEqual({ exact: 1, close: 2, clear: 1 })
  expect(Object.fromEntries(means(questions.by_tag.category))).toEqual({ arithmetic: 2, units: 2 })
  expect([support.valid, support.mean]).toEqual([2, 0.5])
})

test('aec init starts a project from a data set, which runs with no key', async () => {
  const rows = ['ID;Topic;Question;Answer', '1;a;One?;1', '2;a;Two?;2.0', '3;b;Three?;3', '4;b;Four?;1000']
  const project = createProject({ 'data/my rows.csv': `\uFEFF${rows.join('\r\n')}` })
  expect((await project.aec(['init', '--dataset', 'data/my rows.csv'])).stdout).toContain('"Question" is taken for')
  await project.aec(['run'])
  expect(project.records().map(({ task, evaluation }) => [task.id, task.tags.Topic, evaluation.reward])).toEqual(
    [...'aabb'].map((topic, index) => [`my rows/${index + 1}`, topic, 1]),
  )
})
