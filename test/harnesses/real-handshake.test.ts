// The real Gemini CLI as a plain ACP agent, with none of its preset's help. Only the model is scripted.
import { delimiter } from 'node:path'
import { expect, test } from 'vitest'
import which from 'which'
import { needs } from '../support/needs.ts'
import { answerTask, createProject } from '../support/project.ts'
import { scriptedModel } from '../support/scripted-model.ts'

const gemini = which.sync('gemini', { path: process.env.AEC_TEST_AGENTS || delimiter, nothrow: true })

test('Gemini CLI is signed in, taken out of its plan mode and given its model', async ({ skip }) => {
  skip(!gemini, 'needs gemini in a folder of AEC_TEST_AGENTS')
  needs(skip, 'bwrap')
  const write = { name: 'write_file', arguments: JSON.stringify({ file_path: '/workspace/output.md', content: '42' }) }
  const model = await scriptedModel(({ messages }) =>
    messages.some(({ role }) => role === 'tool') ? { content: 'Done.' } : { toolCalls: [write], finishReason: 'stop' },
  )
  const agent = {
    harness: 'acp',
    command: [gemini, '--acp', '--approval-mode', 'plan'],
    model: 'google/gemini-2.5-pro',
    base_url: model.url,
    env: { GEMINI_CLI_NO_RELAUNCH: 'true', GEMINI_CLI_TRUST_WORKSPACE: 'true' },
    options: { auth_method: 'gemini-api-key' },
  }
  const suite = { tasks: ['../tasks'], agents: { agent }, retries: 0, limits: { time: '100s' } }
  const project = createProject({ ...answerTask(), 'suites/s.yaml': suite })
  const { all } = await project.aec(['run'], { GEMINI_API_KEY: 'made-up-key-0123456789' })
  const [record] = project.records()
  expect(record, all).toMatchObject({ agent: { model: agent.model }, evaluation: { valid: true, reward: 1 } })
  expect(project.trialFile(record, 'logs/acp.jsonl')).toMatch(/"method":"authenticate".*"modeId":"yolo"/s)
  expect(model.requests.at(-1).model).toBe('gemini-2.5-pro')
})
