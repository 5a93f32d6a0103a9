import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { ownPath } from '../../src/input/own-package.ts'
import pump from '../../src/worlds/pump-station/world.ts'
import { needs } from '../support/needs.ts'
import { CHECK, serve } from './serve.ts'

const node = (name, args, options) =>
  execa(process.execPath, [ownPath('assets/clients', name), ...args], { reject: false, ...options })
const runPython = (code, env, cwd) =>
  execa('python3', ['-B', '-c', `import asyncio, json, aec_world\nasync def main():\n${code}\nasyncio.run(main())`], {
    cwd,
    env: { ...env, PYTHONPATH: `${ownPath('assets/clients/python')}:${ownPath('assets/skills/aec-actor-ledger')}` },
  }).then(({ stdout }) => stdout.split('\n').map((line) => JSON.parse(line)))

test('the command prints a result, or a failure with exit code 2', async () => {
  const { env } = await serve()
  const command = (args, options) => node('command.cjs', args, { env, ...options })
  const { decision_id } = JSON.parse((await command(['observe'])).stdout)
  const invoke = ['invoke', '--action', CHECK, '--decision-id', decision_id, '--request-id', 'a']
  expect(JSON.parse((await command([...invoke, '--arguments-json', '-'], { input: '{}' })).stdout).status).toBe(
    'applied',
  )
  const failures = await Promise.all([
    command([...invoke, '--arguments-json', '{"a":1}']),
    command([...invoke, '--arguments-json', '[']),
    command(['invoke']),
    command(['observe'], { env: {} }),
    command(['observe'], {
      env: { ...env, AEC_BENCH_WORLD_ACTOR_SOCKET: `${env.AEC_BENCH_WORLD_ACTOR_SOCKET}.gone` },
    }),
  ])
  expect(failures.map(({ exitCode, stdout, stderr }) => [exitCode, stdout, JSON.parse(stderr).error.code])).toEqual(
    ['request-id-conflict', 'cli-invalid', 'cli-invalid', 'actor-unavailable', 'actor-transport-failed'].map((code) => [
      2,
      '',
      code,
    ]),
  )
})

test('the MCP server lists its tools, and marks a failure', async () => {
  const { env } = await serve()
  const calls = [
    ['initialize', { protocolVersion: '2025-03-26' }],
    ['tools/list'],
    ['tools/call', { name: 'observe' }],
    ['tools/call', { name: 'invoke', arguments: { action_name: CHECK } }],
    ['resources/list'],
  ]
  const input = `${calls.map(([method, params], id) => JSON.stringify({ jsonrpc: '2.0', id, method, params })).join('\n')}\n`
  const { stdout } = await node('mcp-server.cjs', [], { env, input, lines: true })
  expect(stdout.map((line) => JSON.parse(line)).sort((a, b) => a.id - b.id)).toMatchObject([
    { result: { protocolVersion: '2025-03-26' } },
    { result: { tools: [{ name: 'capabilities' }, { name: 'observe' }, { name: 'invoke' }] } },
    { result: { isError: false, content: [{ text: expect.stringContaining('SEEP-WEIR-01') }] } },
    { result: { isError: true, content: [{ text: expect.stringContaining('decision_id') }] } },
    { error: { code: -32601 } },
  ])
})

test('the Python module acts, and raises the error fields', async ({ skip }) => {
  needs(skip, 'python3')
  const { env } = await serve()
  const code = `
  seen = await aec_world.observe()
  for arguments in [{}, {"é": 1}, {"a": float("nan")}, {"a": "x" * 2_000_000}]:
    try: print(json.dumps(await aec_world.invoke("${CHECK}", arguments, decision_id=seen["decision_id"])))
    except aec_world.ActorError as error: print(json.dumps(error.as_dict()))`
  expect(await runPython(code, env)).toMatchObject([
    { status: 'applied' },
    { code: 'actor-action-arguments', outcome: 'completed', retryable: false, request_id: expect.any(String) },
    { code: 'actor-request-invalid', outcome: 'not-dispatched' },
    { code: 'request-too-large', outcome: 'not-dispatched' },
  ])
})

test('the ledger keeps attempts, shows bounded pages, and wastes no action in a later session', async ({ skip }) => {
  needs(skip, 'python3')
  const [first, second] = [await serve({ world: pump }), await serve({ world: pump })]
  const ledger = (calls, { env }) =>
    runPython(
      `  import aec_actor_ledger as ledger\n${calls.map((call) => `  print(json.dumps(${call}))`).join('\n')}`,
      env,
      join(first.path, '..'),
    )
  const wait = 'await ledger.invoke("continue_operation", {"reason": "r" * 500}, expected_result="later")'
  const pages = await ledger(
    [
      'await ledger.observe()',
      wait,
      'await ledger.invoke("drain", {})',
      'ledger.search("B-CLEARANCE")',
      'ledger.search("pump", limit=500)',
      'ledger.window("view.pump_clocks", start=1, limit=1)',
      'ledger.window("view.ranked_backlog", limit=500)',
    ],
    first,
  )
  expect(pages.slice(1, 6)).toMatchObject([
    { status: 'applied', expected_result: 'later', changed: expect.stringContaining('view.calendar_seconds') },
    { status: 'failed', error: { code: 'world-action-not-available' } },
    { items: [{ path: 'view.ranked_backlog.1.item_id', value: 'backlog-b-clearance-001' }] },
    { items: { length: 10 } },
    { total: 3, items: [['pump-b', 0, 0]], next_start: 2 },
  ])
  expect(pages[1].arguments.reason).toHaveLength(120)
  expect(Object.keys(pages[6].items[0])).toHaveLength(8)
  for (const page of pages) expect(JSON.stringify(page).length).toBeLessThan(4000)
  const [, entries] = await ledger([wait, 'ledger.entries()'], second)
  expect(entries.items.map(({ status }) => status)).toEqual(['applied', 'failed', 'applied'])
  expect(second.seen.charged).toEqual(['action-applied'])
})
