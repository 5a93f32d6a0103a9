// The trajectory that the gateway writes for an agent which tells nothing of itself.
import { createAnthropic } from '@ai-sdk/anthropic'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { generateText, jsonSchema, stepCountIs, streamText } from 'ai'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { Redactor } from '../../src/evidence/redactor.ts'
import { CallTrajectory } from '../../src/gateway/trajectory/index.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { callModel, runScripts } from '../support/trials.ts'
import { MODELS, openGateway, TOKEN } from './open.ts'
import { frame, KEY, provider } from './provider.ts'

function trajectoryOf(instruction = 'Do it.') {
  const [lines, cuts] = [[], []]
  const evidence = {
    trace: ({ session_id, timestamp, ...line }) => lines.push(line),
    cut: (path) => cuts.push(path),
    settledLength: (text) => new Redactor([KEY]).settledLength(text),
  }
  const trajectory = new CallTrajectory(evidence, 's', instruction)
  /** One chat call, answered with some text unless that is null. */
  const chat = (messages, content) => {
    const call = trajectory.open('chat', { messages })
    if (content === null) return
    call.read({ choices: [{ message: { content }, finish_reason: 'stop' }] })
    call.end('m', null)
  }
  const said = () => lines.flatMap(({ role, content }) => (content ? `${role}: ${content}` : []))
  return { trajectory, lines, cuts, chat, said }
}

const [user, assistant] = ['user', 'assistant'].map((role) => (content) => ({ role, content }))

const CLIENTS = {
  messages: ['anthropic', (url) => createAnthropic({ baseURL: `${url}/v1`, apiKey: TOKEN })(MODELS.anthropic)],
  chat: ['openai', (baseURL) => createOpenAI({ baseURL, apiKey: TOKEN }).chat(MODELS.openai)],
  responses: ['openai', (baseURL) => createOpenAI({ baseURL, apiKey: TOKEN }).responses(MODELS.openai)],
  gemini: ['google', (url) => createGoogleGenerativeAI({ baseURL: `${url}/v1beta`, apiKey: TOKEN })(MODELS.google)],
}

describe.for(Object.keys(CLIENTS))('%s', (format) => {
  test.for([false, true])('a loop of tool calls is written once: stream %s', async (streams) => {
    const ls = (path) => ({ name: 'ls', arguments: JSON.stringify({ path }) })
    const answers = [
      {
        content: 'Let me look at these two folders first.',
        toolCalls: [ls('/a long enough path to be split'), ls('/b')],
      },
      { toolCalls: [ls('/b')] },
      { content: 'There is nothing in either of them.' },
    ]
    // Gemini ends a turn of tool calls with STOP, as it does any other.
    const finish = format === 'gemini' && { finishReason: 'stop' }
    const [name, modelAt] = CLIENTS[format]
    const gateway = await openGateway(name, await scriptedModel(() => ({ ...answers.shift(), ...finish })))
    const { trajectory, lines } = trajectoryOf()
    gateway.traffic.trajectory = trajectory
    const request = {
      model: modelAt(gateway.baseUrl),
      system: 'Be brief.',
      prompt: 'Do it.',
      tools: { ls: { inputSchema: jsonSchema({ type: 'object' }), execute: async ({ path }) => `saw ${path}` } },
      stopWhen: stepCountIs(5),
      providerOptions: { openai: { store: false } },
    }
    await (streams ? streamText(request).text : generateText(request))
    await gateway.providerError()
    const turn = { role: 'model_response', usage: { model_calls: 1 }, stop_reason: expect.any(String) }
    const call = (path) => ({ role: 'tool_call', tool_name: 'ls', arguments: { path } })
    const result = (path) => ({ role: 'tool_result', content: expect.stringContaining(`saw ${path}`) })
    expect(lines).toMatchObject([
      { role: 'system', content: 'Be brief.' },
      ...[
        turn,
        assistant('Let me look at these two folders first.'),
        call('/a long enough path to be split'),
        call('/b'),
      ],
      ...[result('/a'), result('/b'), turn, call('/b'), result('/b')],
      ...[turn, assistant('There is nothing in either of them.')],
    ])
    const ids = (role) => lines.filter((line) => line.role === role).map((line) => line.tool_call_id)
    expect(ids('tool_result')).toEqual(ids('tool_call'))
    expect(new Set(ids('tool_call')).size).toBe(3)
  })
})

test('each turn is written once, with retries, repeated words and a window on the history', () => {
  const word = fc.constantFrom('ok', 'go on', 'again')
  const turns = fc.array(fc.record({ ask: word, answer: word, retries: fc.nat(2) }), { maxLength: 12 })
  const property = fc.property(turns, fc.integer({ min: 2, max: 30 }), (turns, window) => {
    const { chat, said } = trajectoryOf()
    const history = []
    for (const { ask, answer, retries } of turns) {
      history.push(user(ask))
      const messages = [{ role: 'system', content: 'Be brief.' }, ...history.slice(-window)]
      for (let retry = 0; retry < retries; retry++) chat(messages, null)
      chat(messages, answer)
      history.push(assistant(answer))
    }
    expect(said().slice(1)).toEqual(history.map(({ role, content }) => `${role}: ${content}`))
  })
  fc.assert(property, { seed: 3, numRuns: 200 })
})

test('an agent that rewrites its history, or keeps it in one prompt, repeats none of it', () => {
  const edits = trajectoryOf()
  edits.chat([user('a')], '<think>hm</think>one')
  edits.chat([user('a'), assistant('one'), user('b')], 'two')
  edits.chat([user('[left out]'), assistant('one'), user('b'), assistant('two'), user('c')], null)
  expect(edits.said()).toEqual(['user: a', 'assistant: <think>hm</think>one', 'user: b', 'assistant: two', 'user: c'])
  const grows = trajectoryOf()
  grows.chat([user('Task 1')], 'Action: ls')
  grows.chat([user('Task 1\nAction: ls\nResult: none')], 'Done')
  expect(grows.said()).toEqual([
    'user: Task 1',
    'assistant: Action: ls',
    'user: \nAction: ls\nResult: none',
    'assistant: Done',
  ])
})

test('a conversation that the provider stores is written from what each request adds', () => {
  const { trajectory, said } = trajectoryOf()
  for (const previous_response_id of ['r1', 'r1', 'r2'])
    trajectory.open('responses', { previous_response_id, input: 'go on' })
  expect(said()).toEqual(['user: go on', 'user: go on'])
})

test('a reply that never ends is cut, and one that breaks off leaves no half of a secret', () => {
  const { trajectory, lines, cuts } = trajectoryOf()
  const stream = (...pieces) => {
    const call = trajectory.open('chat', {})
    for (const content of pieces) call.read({ choices: [{ delta: { content } }] })
    call.end('m', null)
    return lines.at(-1).content
  }
  expect(stream('It is ', KEY.slice(0, 20))).toBe('It is ')
  expect(stream(...Array(100).fill('x'.repeat(1e5)))).toHaveLength(1e6)
  expect(cuts).toEqual(['trajectory.jsonl'])
})

test('no request or event of any shape breaks it', () => {
  const key = fc.constantFrom(
    ...'type role content text messages input contents parts choices delta message tool_calls function arguments index item output response candidates functionCall functionResponse content_block id name'.split(
      ' ',
    ),
  )
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom(null, 0, '', 'tool', 'assistant', 'tool_use', 'tool_result', 'function_call', 'reasoning'),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 6 }),
    ),
  }))
  const property = fc.property(fc.constantFrom(...Object.keys(CLIENTS)), fc.dictionary(key, value), (format, json) => {
    const { trajectory, lines } = trajectoryOf()
    const call = trajectory.open(format, json)
    call.read(json)
    call.end('m', null)
    expect(lines.filter(({ role }) => role === 'model_response')).toHaveLength(1)
  })
  fc.assert(property, { seed: 5, numRuns: 500 })
})

test("a command agent's trajectory has its calls, redacted, and its last words once", async () => {
  const upstream = await provider((_, response) => {
    const pieces = [KEY.slice(0, 9), KEY.slice(9)].map((content) => ({ choices: [{ delta: { content } }] }))
    response.end([...pieces, { choices: [{ finish_reason: 'stop' }] }].map(frame).join(''))
  })
  const call = callModel({ stream: true, messages: [user('Which key?')] })
  const { project, records } = await runScripts(
    { same: `${call}; echo ${KEY.slice(0, 9)}"${KEY.slice(9)}"`, other: `${call}; echo Done` },
    { agent: { model: 'openai/gpt-5.5', base_url: `${upstream.url}/v1` }, env: { OPENAI_API_KEY: KEY } },
  )
  const start = [
    { role: 'session' },
    { role: 'user' },
    user('Which key?'),
    { role: 'model_response' },
    assistant('[REDACTED]'),
  ]
  expect(project.trajectory(records.same)).toMatchObject(start)
  expect(project.trajectory(records.other)).toMatchObject([...start, assistant('Done\n')])
})
