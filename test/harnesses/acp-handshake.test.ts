import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { acpHarness } from '../../src/harnesses/acp/index.ts'
import { act } from '../support/harness.ts'
import { answerTask, createProject, SAME_USER } from '../support/project.ts'

const commandOf = (spec) => [
  process.execPath,
  join(import.meta.dirname, '../support/settings-acp-agent.mjs'),
  JSON.stringify(spec),
]
async function open(spec, settings = {}, rest = {}) {
  const result = await act(acpHarness({}), { command: commandOf(spec), ...settings }, rest)
  return { ...result, state: JSON.parse(result.end.finalText) }
}
const FORMS = ['config options', 'no category', 'own requests']

describe.concurrent('authentication', () => {
  const methods = [
    { id: 'browser', name: 'Log in' },
    { id: 'paste-key', type: 'terminal' },
    { id: 'first', name: 'An API key' },
    { id: 'second', type: 'env_var' },
  ]

  test.for(['session/new', 'session/prompt'])(
    'tries only the methods that read a key, when %s asks',
    async (asksAt) => {
      const { state, trajectory } = await open({ methods, login: 'second', asksAt })
      expect(state).toEqual({ signIns: ['first', 'second'], prompts: 1 })
      expect(trajectory.filter(({ role }) => role === 'user')).toHaveLength(1)
    },
  )

  test('tries another method if none reads a key', async () => {
    expect((await open({ methods: methods.slice(0, 2), login: 'browser' })).state.signIns).toEqual(['browser'])
  })

  test('is left alone unless the agent or the suite asks', async () => {
    expect((await open({ methods })).state.signIns).toEqual([])
    const options = { auth_method: 'browser' }
    expect((await open({ methods, login: 'browser' }, { options })).state.signIns).toEqual(['browser'])
  })

  test.for([
    [{}, /Authentication required; .*"first" failed: no such credential; .*"second" failed/],
    [{ auth_method: 'paste-key' }, /offers \["browser","first","second"]/],
  ])('gives no score if it fails: %j', async ([options, message]) => {
    const { fault } = await open({ methods, login: 'browser' }, { options })
    expect(fault).toMatchObject({ code: 'start_failed', message: expect.stringMatching(message) })
  })

  test('blames the provider if it fails at the prompt', async () => {
    const { end } = await open({ methods, login: 'browser', asksAt: 'session/prompt' })
    expect(end.providerError.message).toContain('Authentication required')
  })

  test('never repeats a prompt that the agent has begun', async () => {
    const { end, state } = await open({ methods, expires: true })
    expect(state).toEqual({ signIns: [], prompts: 1 })
    expect(end.providerError.message).toBe('The key has expired')
  })
})

describe.concurrent('the mode', () => {
  const modes = (mode, ...others) => ({ starts: { mode }, offers: { mode: [mode, ...others] } })

  test.for(FORMS)('is changed from a read-only one, by %s', async (form) => {
    expect((await open({ form, ...modes('plan', 'ask', 'build') })).state.mode).toBe('build')
  })

  test.for([
    [['read-only', 'agent', 'agent-full-access'], 'agent-full-access'],
    [['architect', 'zed'], 'zed'],
    [['default', 'plan', 'yolo'], 'default'],
    [['ask', 'plan'], 'ask'],
  ])('of %j is %s', async ([offered, mode]) => {
    expect((await open(modes(...offered))).state.mode).toBe(mode)
  })

  test('is the one that the suite names', async () => {
    expect((await open(modes('build', 'plan'), { options: { session_mode: 'plan' } })).state.mode).toBe('plan')
  })

  test.for([
    [{ ...modes('plan', 'build'), keeps: true }, {}, 'did not take the mode "build": it has "plan"'],
    [modes('build'), { session_mode: 'biuld' }, 'It offers ["build"]'],
    [{}, { session_mode: 'build' }, 'offers no modes'],
  ])('gives no score if it cannot be set: %j', async ([spec, options, message]) => {
    const { fault } = await open(spec, { options })
    expect(fault).toMatchObject({ code: 'start_failed', message: expect.stringContaining(message) })
  })
})

describe('the model', () => {
  const models = { starts: { model: 'small' }, offers: { model: ['small', 'large'] } }
  const model = 'acme/large'

  test.for(FORMS)('is selected by %s', async (form) => {
    const { state, end } = await open({ form, ...models }, { model })
    expect([state.model, end.model]).toEqual(['large', model])
  })

  test('gives no score if the agent agrees and keeps its own', async () => {
    const { fault } = await open({ ...models, keeps: true }, { model })
    expect(fault).toMatchObject({ code: 'start_failed', message: expect.stringContaining('it has "small"') })
  })

  test('needs no choice behind the gateway, which refuses any other', async () => {
    expect((await open({}, { model }, { session: { model: { id: 'large' } } })).end.model).toBe(model)
  })

  test('is recorded only as far as the agent took it', async () => {
    const specs = {
      took: models,
      changed: { ...models, fallsBackOn: 'small' },
      unknown: {},
      kept: { ...models, keeps: true },
    }
    const agents = Object.fromEntries(
      Object.entries(specs).map(([name, spec]) => [name, { harness: 'acp', command: commandOf(spec), model }]),
    )
    const suite = { tasks: ['../tasks'], agents, isolation: SAME_USER, retries: 0 }
    const project = createProject({ ...answerTask(), 'suites/s.yaml': suite })
    await project.aec(['run'])
    const recorded = project.records().map((record) => {
      const response = project.trajectory(record).find(({ role }) => role === 'model_response')
      return [record.agent.name, [record.agent.model, response?.model, record.evaluation.valid]]
    })
    expect(Object.fromEntries(recorded)).toEqual({
      took: [model, model, true],
      changed: ['small', 'small', true],
      unknown: [null, null, true],
      kept: [null, undefined, false],
    })
  })
})
