import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { primeAgent } from '../../src/harnesses/prime-agent/index.ts'
import { act, folderWith } from '../support/harness.ts'
import { RECORDINGS, replay } from '../support/prime.ts'

const ROOT_FILE = `state + '/sessions/' + fs.readdirSync(state + '/sessions')[0]`
const FAKE = `const fs = require('fs')
if (process.argv.includes('--version')) process.exit(2)
const usage = { input: 10, output: 1, cacheRead: 0, cacheWrite: 0, cost: { total: 0.5 } }
const said = (text, stopReason = 'stop') => ({ role: 'assistant', content: [{ type: 'text', text }], usage, stopReason })
const print = (event) => console.log(JSON.stringify(event))
const sessions = process.argv[process.argv.indexOf('--session-dir') + 1]
const save = (name, entry) => fs.appendFileSync(sessions + '/' + name + '.jsonl', JSON.stringify(entry) + '\\n')
`

function faking(code, rest = {}) {
  const command = [process.execPath, join(folderWith({ 'prime.cjs': FAKE + code }), 'prime.cjs')]
  return act(primeAgent, { command, options: { mode: 'json' } }, rest)
}

describe.concurrent('starting Prime', () => {
  test('turns everything ambient off, and passes the options on', async () => {
    const autonomous = { gate: ['a', 'b c'], gate_retries: 2, timeout: 1.5 }
    const providers = { scripted: { baseUrl: 'http://127.0.0.1:1/v1' } }
    const options = { max_depth: 2, autonomous, providers, settings: { retry: { enabled: false } } }
    const files = { '.prime/agent/APPEND_SYSTEM.md': 'Say 7.' }
    const { launch, workspace, read } = await replay('json-artefact', { settings: { options }, files })
    const recorded = JSON.parse(readFileSync(join(RECORDINGS, 'json-artefact/expected.json'), 'utf8')).argv
    expect(launch.args).toEqual(expect.arrayContaining(recorded.filter((arg) => arg.startsWith('--'))))
    expect(launch.args.slice(launch.args.indexOf('--autonomous')).join('|')).toBe(
      '--autonomous|--autonomous-gate|a|--autonomous-gate|b c|--autonomous-gate-retries|2|--autonomous-timeout-ms|1500|--|Do it.',
    )
    expect(launch).toMatchObject({
      stdin: '',
      seesWorkspaceSettings: false,
      models: { providers },
      settings: options.settings,
    })
    expect(launch.env).toMatchObject({ RLM_MAX_DEPTH: '2', PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1' })
    expect(readFileSync(join(workspace, '.prime/agent/APPEND_SYSTEM.md'), 'utf8')).toBe('Say 7.')
    expect(JSON.parse(read('logs/prime/run.json'))).toMatchObject({ version: '0.7.0', mode: 'json', exit_code: 0 })
  })

  test.for([
    ['anthropic', { baseUrl: 'http://h', apiKey: 'KEY' }],
    ['google', { baseUrl: 'http://h/v1beta', apiKey: 'KEY' }],
    ['openai-compatible', { baseUrl: 'http://h', apiKey: 'KEY', api: 'openai-completions', models: [{ id: 'm' }] }],
  ])('points %s at the address that the session gives', async ([provider, expected]) => {
    const model = { provider, id: 'm', baseUrl: 'http://h', keyVariable: 'KEY' }
    const { launch } = await replay('json-artefact', { session: { model } })
    expect(launch.models).toEqual({ providers: { [provider]: expected } })
  })

  test('gives an instruction of 140 kB on stdin', async () => {
    const instruction = 'é'.repeat(70_000)
    const { launch, end } = await replay('json-artefact', { session: { instruction } })
    expect(launch.stdin).toBe(instruction)
    expect(end.completion).toBe('end_turn')
  })

  test("gets a package's MCP server over ACP", async () => {
    const scene = { mcpServers: [{ name: 'w', transport: 'http', url: 'http://w/mcp', headers: {} }] }
    const { lines } = await replay('acp-children-0.8.0', { settings: { options: { mode: 'json' } }, scene })
    const offered = lines('logs/prime/acp.jsonl')[2].message.params.mcpServers
    expect(offered).toEqual([{ name: 'w', type: 'http', url: 'http://w/mcp', headers: [] }])
  })

  test('plays a world over ACP, with its Python module and without its MCP server', async () => {
    const folder = folderWith({ 'pyproject.toml': '' })
    const scene = {
      interactive: true,
      env: { PYTHONPATH: '/world' },
      mcpServers: [{ name: 'world', command: ['w'], env: {} }],
    }
    const session = { number: 2, skills: [{ name: 'mine', folder }] }
    const { launch, lines } = await replay('acp-session', { settings: { options: { mode: 'json' } }, scene, session })
    expect(launch.args.join(' ')).toContain(`--no-skills --skill ${folder} `)
    expect(launch.env.PYTHONPATH).toBe(`/world:${folder}/src`)
    expect(lines('logs/prime/session-2/acp.jsonl')[2].message.params.mcpServers).toEqual([])
  })
})

describe.concurrent('reading what Prime left', () => {
  test('has tool errors, and the messages between agents', async () => {
    const [{ trajectory: alone }, { trajectory, end }] = await Promise.all([
      replay('json-artefact'),
      replay('json-children'),
    ])
    expect(alone.filter(({ is_error }) => is_error).map(({ tool_call_id }) => tool_call_id)).toEqual(['call_bad'])
    const [root, beam] = end.sessions.map(({ id }) => id)
    const message = (from_session_id, session_id) =>
      expect.objectContaining({ role: 'agent_message', from_session_id, session_id })
    expect(trajectory).toEqual(expect.arrayContaining([message(root, beam), message(beam, root)]))
  })

  test('leaves the link empty when the registry names another cell', async () => {
    const after = `const folder = state + '/session-artifacts/' + fs.readdirSync(state + '/session-artifacts')[0]
      const file = folder + '/sub-892ebbf2/rlm-subagent.json'
      fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file)), spawnCode: 'other()' }))`
    const { end } = await replay('json-children-0.8.0', { after })
    const links = end.sessions.slice(1).map(({ parent_tool_call_id }) => parent_tool_call_id)
    expect(links).toEqual(['call_spawn_beam', 'call_spawn_column', null, 'call_spawn_bolts'])
  })

  test('loses only the line that is torn or unknown', async () => {
    const after = `fs.appendFileSync(${ROOT_FILE}, '{"type":"novel"}\\n[]\\n{"type":"message","message":7}\\n{"type":"mess')`
    const [whole, torn] = await Promise.all([replay('json-children'), replay('json-children', { after })])
    expect(torn.end).toEqual(whole.end)
    expect(torn.trajectory).toHaveLength(whole.trajectory.length)
    expect([whole.meter.complete, torn.meter.complete]).toEqual([true, false])
  })

  test.for([true, false])('counts each call once after a torn event, with a session file: %s', async (saved) => {
    const { meter } = await faking(`print({ type: 'session', version: 3, id: 'r' })
      const calls = [1, 20, 300].map((input) => ({ ...said('a'), timestamp: input, usage: { ...usage, input } }))
      const [first, ...rest] = calls.map((message) => JSON.stringify({ type: 'message_end', message }))
      console.log([first.slice(0, -30), ...rest].join('\\n'))
      if (${saved}) setTimeout(() => {
        save('r', { type: 'session', id: 'r' })
        for (const message of calls) save('r', { type: 'message', message })
      }, 200)`)
    expect([meter.usage.input_tokens, meter.complete]).toEqual([saved ? 321 : 320, saved])
  })

  test('passes over a line that is nested too deeply to write', async () => {
    const after = `const call = '{"type":"toolCall","arguments":' + '['.repeat(1e5) + ']'.repeat(1e5) + '}'
      fs.appendFileSync(${ROOT_FILE}, '{"type":"message","message":{"role":"assistant","content":[' + call + ']}}\\n')`
    const { end, read } = await replay('json-artefact', { after })
    expect(end.completion).toBe('end_turn')
    expect(JSON.parse(read('logs/prime/run.json')).unreadable_lines).toBe(1)
  })

  test('follows no link, waits for no pipe, and counts a copied session once', async () => {
    const outside = join(RECORDINGS, 'json-children/state')
    const after = `fs.copyFileSync(${ROOT_FILE}, state + '/sessions/copy.jsonl')
      fs.symlinkSync('${outside}/session-artifacts', state + '/session-artifacts')
      fs.symlinkSync('${outside}/sessions/' + fs.readdirSync('${outside}/sessions')[0], state + '/sessions/link.jsonl')
      process.getBuiltinModule('child_process').execFileSync('mkfifo', [state + '/sessions/pipe.jsonl'])`
    const { end, meter, kept } = await replay('json-artefact', { after })
    expect(end.sessions).toHaveLength(1)
    expect(meter.usage).toEqual(end.sessions[0].usage)
    expect(kept.filter((path) => /link|pipe|artifacts/.test(path))).toEqual([])
  })

  test('falls back on the stream if no session is saved, whatever stray output it holds', async () => {
    const { end, trajectory, meter } = await faking(`console.log('Update available!')
      print({ type: 'session', version: 3, id: 'r' })
      process.stdout.write('50%')
      print({ type: 'message_end', message: said('a\\u2028b') })`)
    expect(end).toMatchObject({ completion: 'end_turn', finalText: 'a\u2028b', sessions: [{ id: 'r' }] })
    expect(trajectory.map(({ role }) => role)).toEqual(['session', 'model_response', 'assistant'])
    expect(meter.usage).toMatchObject({ model_calls: 1, cost_usd: 0.5 })
  })

  test('keeps a stream that grows with the square in linear space, with the message that never ended', async () => {
    const { folder, lines } = await faking(`print({ type: 'session', version: 3, id: 'r' })
      for (const word of ['abc ', 'xyz ']) {
        for (let n = 1; n <= 1000; n++) print({ type: 'message_update', message: said(word.repeat(n)), assistantMessageEvent: {} })
        if (word === 'abc ') print({ type: 'message_end', message: said(word.repeat(1000)) })
      }
      for (const text of ['one ', 'two']) print({ type: 'tool_execution_update', toolCallId: 'c', partialResult: { content: [{ text }] } })`)
    expect(statSync(join(folder, 'logs/prime/events.jsonl')).size).toBeLessThan(10_000)
    const texts = lines('logs/prime/events.jsonl')
      .slice(1)
      .map((event) => (event.message ?? event.partialResult).content[0].text)
    expect(texts).toEqual(['abc '.repeat(1000), 'xyz '.repeat(1000), 'one two'])
  })

  test("stops at a limit that a child's calls reach, and keeps the usage", async () => {
    const code = `print({ type: 'session', version: 3, id: 'r' })
      save('r', { type: 'session', id: 'r' })
      save('k', { type: 'session', id: 'k', parentSession: '/gone/r.jsonl' })
      process.on('SIGTERM', () => {})
      setInterval(() => save('k', { type: 'message', message: said('more') }), 50)`
    const { end, meter } = await faking(code, { stopAt: (usage) => usage.model_calls >= 3 })
    expect(end).toMatchObject({ completion: null, providerError: null, exitCode: null })
    expect(end.sessions[1]).toMatchObject({ parent_session_id: 'r', parent_tool_call_id: null, usage: meter.usage })
    expect(meter.usage.model_calls).toBeGreaterThanOrEqual(3)
  })

  test.for([
    ['stop', 'end_turn'],
    ['toolUse', null],
  ])('when a limit falls on a call that ends with %s, the completion is %s', async ([stopReason, completion]) => {
    const code = `print({ type: 'message_end', message: said('42', '${stopReason}') }); setInterval(() => {}, 1000)`
    expect((await faking(code, { stopAt: () => true })).end.completion).toBe(completion)
  })

  test('does not score a stream of another version', async () => {
    const { fault } = await faking(`print({ type: 'session', version: 4, id: 'r' })`)
    expect(fault).toMatchObject({ code: 'harness_failed', message: expect.stringContaining('version 4') })
  })
})
