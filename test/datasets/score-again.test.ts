import { expect, test } from 'vitest'
import { createProject, shellAgent } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'

test('aec score grades stored work with no agent and no key, and aec compare lists what differs', async () => {
  const { url, requests } = await scriptedModel(({ messages }) => ({ content: `It is ${textOf(messages[0])}` }))
  const suiteWith = (scorer) => ({
    tasks: [
      { dataset: '../q.jsonl', instruction: '{{q}}', scorers: { right: scorer } },
      { world: 'dam-seepage', profile: 'synthetic-rising-seepage' },
    ],
    agents: {
      bare: { harness: 'model', model: 'openai/gpt-5.5', base_url: `${url}/v1` },
      shell: shellAgent('head -n 1 | tee said.txt'),
    },
  })
  const rows = (...pairs) => pairs.map(([q, a]) => JSON.stringify({ q, a })).join('\n')
  const project = createProject({
    'q.jsonl': rows(['1', '1'], ['2', '20'], ['3', '3']),
    'suites/s.yaml': suiteWith({ equals: '{{a}}' }),
  })
  await project.aec(['run'], { OPENAI_API_KEY: 'sk-made-up-key-0123456789' })
  const before = project.read('.aec/runs/latest/records.jsonl')
  project.write({
    'q.jsonl': rows(['1', '1'], ['2', '2'], ['three', '3']),
    'suites/s.yaml': suiteWith({ contains: '{{a}}' }),
  })
  await project.aec(['score', 'latest', '--out', 'again'])
  const endsOf = (name, run = 'again') =>
    project
      .records(run)
      .filter(({ agent }) => agent.name === name)
      .map(({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward)
      .sort()
  expect(endsOf('bare')).toEqual([1, 1, 'input_changed', 'task_refused'])
  expect(endsOf('shell')).toEqual([1, 1, 'input_changed', 'not_rebuildable'])
  expect([requests.length, project.read('.aec/runs/latest/records.jsonl')]).toEqual([3, before])

  const [{ gradings }] = JSON.parse((await project.aec(['compare', 'latest', 'again', '--json'])).stdout).suites
  const moves = gradings.disagreements.map(({ trial, before, after }) => [
    trial.split('/')[3],
    before.reward,
    after.reward,
  ])
  expect(gradings.trials).toBe(7)
  expect(moves.filter(([agent, , after]) => agent === 'bare' && after === 1)).toHaveLength(2)
  expect(moves).toHaveLength(6)

  project.write({ 'suites/other.yaml': suiteWith({ command: 'grep -x {{a}} said.txt' }) })
  await project.aec(['score', 'again', '--out', 'files', '--suite', 'suites/other.yaml'])
  expect(endsOf('shell', 'files')).toEqual([1, 1, 'input_changed', 'not_rebuildable'])
  expect(endsOf('bare', 'files')).toEqual([0, 0, 'input_changed', 'task_refused'])
})

test('aec check says how often each scorer agrees with the known answers', async () => {
  const project = createProject({
    'q.csv': 'id,a,good,bad\n1,4,It is 4,It is 14\n2,5,5,6\n3,6,,\n',
    'suites/s.yaml': {
      tasks: [
        {
          dataset: '../q.csv',
          id: '{{id}}',
          instruction: 'Answer.',
          good_answer: '{{good}}',
          bad_answer: '{{bad}}',
          scorers: { loose: { contains: '{{a}}' }, close: { number: '{{a}}' } },
          reward: 'loose',
        },
      ],
      agents: { a: { harness: 'model', model: 'openai/gpt-5.5' } },
    },
  })
  const { stdout, exitCode } = await project.aec(['check'])
  expect(stdout).toMatch(/loose +2 of 2 +1 of 2\nclose +2 of 2 +2 of 2/)
  expect(stdout).toContain('loose disagrees on the bad answer of q/1.')
  expect(exitCode).toBe(1)
})
