import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { acpHarness } from '../../src/harnesses/acp/index.ts'
import { act, SECRET } from '../support/harness.ts'

const FAKE = [process.execPath, join(import.meta.dirname, '../support/fake-acp-agent.mjs')]
const fake = (args, settings = {}, rest = {}) => act(acpHarness({}), { command: [...FAKE, ...args], ...settings }, rest)
const replying = (reply, settings = {}) => fake(['replies', JSON.stringify(reply)], settings)
const sent = ({ lines }, method) => lines('logs/acp.jsonl').find(({ message }) => message?.method === method)?.message
const errors = ({ trajectory }) => trajectory.filter(({ role }) => role === 'error').map(({ content }) => content)

describe.concurrent('the ACP harness', () => {
  test('records a turn, grants a permission by its kind, and offers no files', async () => {
    const { end, meter, lines, read } = await fake(['works'])
    const usage = {
      model_calls: null,
      input_tokens: 10,
      output_tokens: 5,
      cache_read_tokens: 2,
      cache_write_tokens: null,
      cost_usd: 0.75,
    }
    expect(end).toMatchObject({
      completion: 'end_turn',
      providerError: null,
      exitCode: 0,
      version: '1.2.3',
      sessions: [{ usage }],
    })
    expect(end.finalText).toBe(`The key is ${SECRET}.`)
    expect(meter.usage).toEqual(usage)
    expect(lines('trajectory.jsonl')).toMatchObject([
      { role: 'session', session_id: 'session-1' },
      { role: 'user', content: 'Do it.' },
      { role: 'reasoning', content: 'Look first.' },
      { role: 'assistant', content: 'Reading.' },
      { role: 'tool_call', tool_call_id: 'c1', arguments: { path: 'input.txt' } },
      { role: 'tool_result', tool_call_id: 'c1', content: 'id-allow_once -32601', is_error: false },
      { role: 'assistant', content: 'The key is [REDACTED].' },
      { role: 'model_response', usage },
    ])
    expect(read('logs/acp.jsonl')).toMatch(/"from":"client".*session\/close/)
    expect(read('logs/acp.jsonl')).toMatch(/"The key is \[REDACTED\]\.".*"chunks":2/)
  })

  test('records calls that were only asked about or only ended, and output that comes late', async () => {
    const { trajectory } = await fake(['untidy'])
    expect(trajectory.slice(2)).toMatchObject([
      { role: 'tool_call', tool_call_id: 'asked', tool_name: 'Write', arguments: { path: 'a' } },
      { role: 'tool_result', tool_call_id: 'asked', content: 'written' },
      { role: 'tool_call', tool_call_id: 'unannounced' },
      { role: 'tool_result', tool_call_id: 'unannounced', content: '' },
      { role: 'tool_result', tool_call_id: 'unannounced', content: 'late' },
    ])
  })

  test('writes what was said before a person broke in, but for what may begin a secret', async () => {
    const onUsage = (inbox) => inbox.happened || inbox.take({ kind: 'cancel' })
    const { end, lines } = await fake(['talks', '0'], {}, { onUsage })
    expect(lines('trajectory.jsonl').slice(2, 5)).toMatchObject([
      { role: 'assistant', content: 'Shall I go on? The key is ' },
      { role: 'host_control' },
      { role: 'assistant', content: '[REDACTED].' },
    ])
    expect(end.finalText).toBe(`Shall I go on? The key is ${SECRET}.`)
  })

  test("does not count silence while the trial's clock stands still", async () => {
    const result = await fake(['talks', '1000'], { options: { idle_timeout: 0.2 } }, { pausedWhile: () => true })
    expect([result.end.completion, errors(result)]).toEqual(['end_turn', []])
  })

  test('passes on the model, the skills and the MCP servers', async () => {
    const skills = [{ name: 'method', description: 'How to.', folder: '/skills/method' }]
    const mcpServers = [{ name: 'world', command: ['/bin/world', 'mcp'], env: { A: 'b' } }]
    const result = await fake(['noisy'], { model: 'acme/large' }, { session: { skills }, scene: { mcpServers } })
    expect(sent(result, 'session/new').params).toEqual({
      cwd: result.workspace,
      mcpServers: [{ name: 'world', command: '/bin/world', args: ['mcp'], env: [{ name: 'A', value: 'b' }] }],
    })
    expect(sent(result, 'session/set_config_option').params).toMatchObject({ configId: 'm', value: 'large' })
    expect(sent(result, 'session/prompt').params.prompt[1].text).toContain('method (/skills/method/SKILL.md): How to.')
  })

  test("starts an agent as its description's launch says", async () => {
    const harness = acpHarness({ command: FAKE, launch: () => ({ args: ['noisy'], provides: ['model'] }) })
    const result = await act(harness, { model: 'acme/unknown' })
    expect(result.end).toMatchObject({ completion: 'end_turn' })
    expect(sent(result, 'session/set_config_option')).toBeUndefined()
  })

  test.for([
    [[...FAKE, 'protocol'], 'protocol 7'],
    [[...FAKE, 'works'], 'no model unknown'],
    [['sh', '-c', 'echo no config >&2; exit 4'], 'code 4 before its work was over: no config'],
    [['sleep', '600'], 'said nothing'],
  ])('does not score an agent that opens no session: %j', async ([command, message]) => {
    const options = command[0] === 'sleep' ? { idle_timeout: 0.2 } : {}
    const { fault } = await fake([], { command, model: 'acme/unknown', options })
    expect(fault).toMatchObject({ code: 'start_failed', message: expect.stringContaining(message) })
  })

  test('survives stray output and unknown updates, and keeps them', async () => {
    const { end, read } = await fake(['noisy'])
    expect(end).toMatchObject({ completion: 'end_turn', finalText: 'a\u2028b' })
    for (const text of ['not JSON', 'hologram', '50%']) expect(read('logs/acp.jsonl')).toContain(text)
  })

  test("does not take another session's updates for the root's", async () => {
    const { end, read } = await fake(['delegates'])
    expect(end.finalText).toBe('The root speaks.')
    expect(read('trajectory.jsonl')).not.toContain('The child speaks.')
    expect(read('logs/acp.jsonl')).toContain('The child speaks.')
  })

  test('does not wait for a child that holds the output of a crashed agent', async () => {
    const result = await fake(['crashes'])
    expect(result.end).toMatchObject({ completion: null, providerError: null, exitCode: 3, finalText: 'so far' })
    expect(result.fault).toBeNull()
    expect(errors(result)).toEqual([expect.stringMatching(/code 3.*out of cheese/)])
  })

  test.for([
    ['beside', 18, 8],
    ['within', 15, 5],
    ['perhaps within', undefined, 5],
  ])('counts thoughts once where the total puts them %s the output', async ([, totalTokens, output_tokens]) => {
    const usage = { inputTokens: 8, cachedReadTokens: 2, outputTokens: 5, thoughtTokens: 3, totalTokens }
    const { meter } = await replying({ result: { stopReason: 'end_turn', usage } })
    expect(meter.usage).toMatchObject({ input_tokens: 8, output_tokens })
  })

  test('records no completion for an invented stop reason', async () => {
    const result = await replying({ result: { stopReason: 'bored' } })
    expect(result.end.completion).toBeNull()
    expect(errors(result)).toEqual([expect.stringContaining('"bored"')])
    expect(result.meter.usage).toBeNull()
  })

  test.for([
    [{ code: 429, message: 'slow down' }, 429],
    [{ code: -32000, message: 'Authentication required' }, null],
    [{ code: -32603, message: 'Internal error', data: { details: 'API Error: 500 upstream' } }, 500],
    [{ code: -32603, message: 'Internal error', data: { details: 'x is undefined at line 404' } }, undefined],
  ])("tells a provider's error from the agent's own: %j", async ([error, status]) => {
    const result = await replying({ error })
    expect(result.end.providerError?.status).toBe(status)
    expect(result.end.completion).toBeNull()
    expect(errors(result)[0]).toContain(error.data?.details ?? error.message)
  })

  test('cancels at a limit', async () => {
    const { end, meter } = await fake(['obeys'], {}, { stopAt: (usage) => usage.cost_usd > 1 })
    expect(end).toMatchObject({ completion: 'cancelled', providerError: null, exitCode: 0 })
    expect(meter).toMatchObject({ usage: { cost_usd: 5, input_tokens: null }, complete: false })
  })

  test('kills an agent that ignores the cancellation', async () => {
    const result = await fake(['hangs'], {}, { stopAt: () => true })
    expect(result.end).toMatchObject({ completion: null, exitCode: null })
    expect(sent(result, 'session/cancel')).toBeDefined()
    expect(() => process.kill(Number(readFileSync(join(result.workspace, 'pid'), 'utf8')), 0)).toThrow('ESRCH')
  })

  test('ends a silent agent, but not while its tool runs', async () => {
    const options = { idle_timeout: 3 }
    // However long an agent takes to start, that is not the silence under test.
    const starting = { pausedWhile: (trajectory) => !trajectory.some(({ role }) => role === 'user') }
    const [silent, busy] = await Promise.all([
      fake(['obeys'], { options }, starting),
      fake(['slowTool', '3500'], { options }, starting),
    ])
    expect(errors(silent)).toEqual(['the agent said nothing for 3 s'])
    expect(busy.end.completion).toBe('end_turn')
    expect(errors(busy)).toEqual([])
  })
})

// By itself: it holds up the event loop, and with it the idle timers of the tests above.
test('reads a line of 50 MB', async () => {
  const { end, trajectory } = await fake(['huge'])
  expect(end.finalText).toBe('after')
  expect(trajectory.find(({ role }) => role === 'tool_result').content.length).toBe(50 * 1024 * 1024)
})
