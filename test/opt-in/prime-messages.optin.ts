// A person's message to the real Prime Agent in ACP mode. Only the model is scripted.
import { delimiter } from 'node:path'
import { expect, test } from 'vitest'
import { askRun } from '../../src/run/control.ts'
import { answerTask, createProject } from '../support/project.ts'
import { cell, scriptedModel, textOf } from '../support/scripted-model.ts'

const { AEC_TEST_PRIME, PRIME_AGENT_KERNEL_PYTHON } = process.env
if (!AEC_TEST_PRIME) throw new Error('Set AEC_TEST_PRIME to Prime Agent executables, joined by ":".')
const cases = AEC_TEST_PRIME.split(delimiter).flatMap((prime) => [true, false].map((interrupt) => [prime, interrupt]))

test.for(cases)('%s takes a message; interrupted: %s', async ([prime, interrupt]) => {
  const model = await scriptedModel(({ messages }) => {
    if (messages.at(-1).role === 'tool') return { content: 'Done.' }
    return textOf(messages.at(-1)).includes('It is 42')
      ? cell('c2', "open('output.md', 'w').write('42')")
      : cell('c1', `import asyncio\nawait asyncio.sleep(${interrupt ? 600 : 4})`)
  })
  const agent = { harness: 'prime-agent', command: [prime] }
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      limits: { time: '90s' },
      agents: { prime: { ...agent, model: 'openai-compatible/scripted', base_url: `${model.url}/v1` } },
    },
  })
  const run = project.aec(['run', '--out', 'run'], { PRIME_AGENT_KERNEL_PYTHON, OPENAI_API_KEY: 'made-up-key-0123' })
  await expect.poll(() => model.usage.model_calls, { timeout: 90_000 }).toBe(1)
  const message = { kind: 'message', trial: 's/answer/prime/open/1', text: 'It is 42.', interrupt }
  expect(await askRun(project.path('run'), message)).toMatchObject({ refusal: null })
  await run
  const [record] = project.records('run')
  expect(record, JSON.stringify(project.trajectory(record, 'run').slice(-5))).toMatchObject({
    evaluation: { reward: 1 },
    outcome: { model_completion: 'end_turn', host_truncation: null },
    isolation: { intervened: true, benchmark_valid: false },
  })
})
