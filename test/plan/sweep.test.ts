import { join } from 'node:path'
import { expect, test } from 'vitest'
import { callModel } from '../../src/agent/model/call.ts'
import { settingsOf } from '../../src/agent/settings.ts'
import { loadProject } from '../../src/config/project.ts'
import { acpHarness } from '../../src/harnesses/acp/index.ts'
import { planSuites } from '../../src/plan/index.ts'
import { KEY, provider, reply } from '../gateway/provider.ts'
import { act } from '../support/harness.ts'
import { replay } from '../support/prime.ts'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

async function plan(agents: string) {
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': `tasks: [../tasks]\nisolation: ${SAME_USER}\nagents:\n${agents}`,
  })
  const [suite] = await planSuites(await loadProject(project.root), [{ file: project.path('suites/s.yaml') }], {
    queue: 'unused',
  })
  return suite.cells.map(({ agent }) => agent)
}

test('a matrix makes one agent for each combination, with names that a longer list leaves alone', async () => {
  const sweep = (models: string) =>
    plan(`  a:
    harness: rlm
    options: { max_children: 2 }
    matrix: { max_depth: [0], thinking: [off, high], model: [${models}] }`)
  const agents = await sweep('openai/gpt-5.5, openrouter/z/glm:free')
  expect(agents.map(({ name }) => name)).toEqual([
    'a-gpt-5.5-off-max_depth-0',
    'a-gpt-5.5-high-max_depth-0',
    'a-z-glm-free-off-max_depth-0',
    'a-z-glm-free-high-max_depth-0',
  ])
  expect(agents[3]).toMatchObject({
    model: 'openrouter/z/glm:free',
    thinking: 'high',
    options: { max_children: 2, max_depth: 0 },
  })
  expect(new Set(agents.map(({ digest }) => digest)).size).toBe(4)
  expect((await sweep('openai/gpt-5.5'))[1]).toMatchObject({ name: agents[1].name, digest: agents[1].digest })
})

test('a fault in a matrix, and a level that a harness lacks, are placed where they were written', async () => {
  const fault = await plan(`  a:
    harness: rlm
    model: anthropic/claude-opus-5
    matrix:
      thinking: [low, minimal]
      options: { max_depth: [1, deep] }
  b: { harness: oracle, thinking: low }
  c: { harness: rlm, model: openai/x, matrix: { model: [openai/y] } }
  d: { harness: rlm, matrix: { model: [nonsense], thinking: [] } }`).catch(({ message }) => message)
  expect(fault).toMatch(/s.yaml:8:23: the "rlm" harness with anthropic\/claude-opus-5 takes "thinking" as off, low/)
  expect(fault).toMatch(/s.yaml:9:33: in the options of the "rlm" harness/)
  expect(fault).toMatch(/s.yaml:10:\d+: the "oracle" harness has no setting for "thinking"/)
  expect(fault).toMatch(/s.yaml:11:\d+: "model" is in "matrix" too/)
  expect(fault).toMatch(/s.yaml:12:\d+: .*"provider\/id"/)
})

test.for([
  ['anthropic', 'claude-opus-5', 'high', { thinking: { type: 'adaptive' }, output_config: { effort: 'high' } }],
  ['anthropic', 'claude-opus-4-6', 'off', { thinking: { type: 'disabled' } }],
  ['google', 'gemini-3.8-flash', 'low', { generationConfig: { thinkingConfig: { thinkingLevel: 'low' } } }],
  ['openai', 'newer-than-the-sdk', 'off', { reasoning_effort: 'none' }],
  ['openrouter', 'z/glm', 'medium', { reasoning: { effort: 'medium' } }],
  ['openai-compatible', 'm', 'low', { reasoning_effort: 'low' }],
])("the built-in agent's request to %s has its level of thinking", async ([name, id, thinking, sent]) => {
  const { url, calls } = await provider()
  const request = { system: 'Be brief.', messages: [{ role: 'user', content: 'Hello' }] }
  const endpoint = { provider: name, id, baseUrl: url, key: KEY }
  await callModel(endpoint, settingsOf({ thinking }), request, new AbortController().signal).catch(() => {})
  expect(calls[0].body).toMatchObject(sent)
})

test('an ACP agent is set to its level, or is not started, and Prime gets its flag', async () => {
  const start = (thinking: string, offers: object) => {
    const command = [
      process.execPath,
      join(repository, 'test/support/settings-acp-agent.mjs'),
      JSON.stringify({ offers }),
    ]
    return act(acpHarness({}), { command, thinking })
  }
  const offers = { thought_level: ['none', 'low'] }
  expect(JSON.parse((await start('off', offers)).end.finalText)).toMatchObject({ thought_level: 'none' })
  expect(JSON.stringify(await start('high', offers))).toContain('it has no thought level')
  expect(JSON.stringify(await start('high', {}))).toContain('it offers no thought level')
  const { launch } = await replay('acp-session', { settings: { thinking: 'high' } })
  expect(JSON.stringify(launch)).toContain('"--thinking","high"')
})

test("a provider's limit holds over all suites, and holds up no other provider", async () => {
  const running = { slow: 0, most: 0, free: 0 }
  let release = () => {}
  const released = new Promise((resolve) => {
    release = resolve
  })
  // The limited provider answers nothing until every trial on the other has made its call.
  const { url, calls } = await provider(async (call, response) => {
    if (call.body.model === 'free' && ++running.free === 6) release()
    if (call.body.model === 'slow') {
      running.most = Math.max(running.most, ++running.slow)
      await released
      running.slow--
    }
    await reply(call, response)
  })
  const script = `bash "${repository}/test/support/call-model.sh" "{\\"model\\":\\"$AEC_MODEL\\",\\"user\\":\\"$AEC_THINKING\\"}"`
  const matrix = { model: ['openai/slow', 'openai-compatible/free'], thinking: ['low'] }
  const suite = {
    tasks: ['../tasks'],
    isolation: SAME_USER,
    repetitions: 3,
    agents: { a: shellAgent(script, { base_url: url, matrix }) },
  }
  const project = createProject({
    ...answerTask(),
    'aec.config.json': { concurrency: 3, providers: { openai: { concurrency: 1 } } },
    'suites/one.yaml': suite,
    'suites/two.yaml': suite,
  })
  const { exitCode, all } = await project.aec(['run'], { OPENAI_API_KEY: KEY })
  expect(exitCode, all).toBe(0)
  expect(project.records()[0].agent).toMatchObject({ name: 'a-slow-low', thinking: 'low' })
  expect(running.most).toBe(1)
  expect(calls.map(({ body }) => body.user)).toEqual(Array(12).fill('low'))
})
