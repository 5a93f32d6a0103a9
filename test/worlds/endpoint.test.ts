import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { execa } from 'execa'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { ownPath } from '../../src/contracts/own-package.ts'
import { TrialMeter } from '../../src/trial/meter.ts'
import dam from '../../src/worlds/dam-seepage/world.ts'
import { Actor } from '../../src/worlds/endpoint/actor.ts'
import { decodeRequest } from '../../src/worlds/endpoint/decode.ts'
import { PROTOCOL } from '../../src/worlds/endpoint/protocol.ts'
import { openEndpoint } from '../../src/worlds/endpoint/server.ts'
import { Play } from '../../src/worlds/play.ts'
import pump from '../../src/worlds/pump-station/world.ts'
import { needs } from '../support/needs.ts'

const CHECK = 'check-measurement-system'

async function serve({ world = dam, actions = undefined } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'endpoint-'))
  const path = join(folder, 's')
  const play = new Play(world, Object.values(world.profiles)[0])
  const meter = new TrialMeter({ actions }, { signal: new AbortController().signal, budget: { exhausted: false } })
  const seen = { charged: [], faults: [], log: '' }
  const actor = new Actor(play, meter, {
    action: (_, { code }) => seen.charged.push(code),
    fault: (message) => seen.faults.push(message),
  })
  const endpoint = await openEndpoint(path, (request) => actor.serve(request), { write: (line) => (seen.log += line) })
  onTestFinished(async () => {
    meter.close()
    await endpoint.close()
    rmSync(folder, { recursive: true })
  })
  const envelope = (request, more) =>
    `${JSON.stringify({ protocol: PROTOCOL, transport_request_id: 't1', capability: endpoint.token, request, ...more })}\n`
  const raw = async (bytes) => JSON.parse(await text(connect(path).end(bytes)))
  const ask = (request) => raw(envelope(request))
  let count = 0
  const invocation = (action_name, more) => ({
    operation: 'invoke',
    request_id: `r${++count}`,
    decision_id: actor.decisionId,
    action_name,
    arguments: {},
    ...more,
  })
  const env = { AEC_BENCH_WORLD_ACTOR_SOCKET: path, AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN: endpoint.token }
  const invoke = (name, more) => ask(invocation(name, more))
  return { path, play, meter, seen, endpoint, env, envelope, raw, ask, invocation, invoke }
}

describe('framing', () => {
  test('each bad request gets its own code, is logged without the token, and leaves the world alone', async () => {
    const { raw, envelope, invocation, seen, play, endpoint, path } = await serve()
    const good = invocation(CHECK)
    const nested = `${'['.repeat(100_000)}${']'.repeat(100_000)}`
    const cases = [
      ['request-too-large', 'unavailable', envelope({ ...good, arguments: { pad: 'x'.repeat(3 * 1024 * 1024) } })],
      ['transport-incomplete', 'unavailable', envelope(good).trim()],
      ['transport-trailing-data', 't1', envelope(good) + envelope(good)],
      ['transport-invalid-utf8', 'unavailable', Buffer.from([0x22, 0xff, 0x22, 0x0a])],
      ['transport-invalid-json', 'unavailable', '{"protocol":\n'],
      ['actor-protocol-unsupported', 't1', envelope(good, { protocol: 'aec-bench/world-actor/2', extra: 1 })],
      ['actor-request-invalid', 'unavailable', '[]\n'],
      ['actor-request-invalid', 't1', envelope(good, { extra: 1, capability: 'wrong' })],
      ['actor-request-invalid', 't1', envelope({ ...good, request_id: 7 })],
      ['actor-request-invalid', 't1', envelope({ ...good, decision_id: ' ' })],
      ['actor-request-invalid', 't1', envelope({ ...good, arguments: [] })],
      ['actor-request-invalid', 't1', envelope({ operation: 'evaluate' })],
      ['actor-request-invalid', 't1', envelope(good).replace('{}', `{"a":${nested}}`)],
      ['actor-request-invalid', 't1', envelope(good).replace('{}', '{"a":1e999}')],
      ['actor-request-invalid', 't1', envelope({ operation: { toString: 1 } })],
      ['actor-unauthorized', 't1', envelope(good, { capability: 'x'.repeat(endpoint.token.length) })],
      ['actor-unauthorized', 't1', envelope(good, { capability: 'wrong' })],
    ]
    for (const [code, transport_request_id, bytes] of cases) {
      const error = { code, detail: expect.any(String), outcome: 'not-dispatched', retryable: false }
      expect(await raw(bytes)).toEqual({ protocol: PROTOCOL, transport_request_id, ok: false, error })
    }
    expect([play.moves, seen.charged]).toEqual([[], []])
    expect(
      seen.log
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).error),
    ).toEqual(cases.map(([code]) => code))
    expect((await raw(`${envelope(good)} \r\n`)).result.status).toBe('applied')
    expect(seen.log).not.toContain(endpoint.token)
    expect(statSync(path).mode & 0o777).toBe(0o600)
  })

  test('a silent client holds nobody up, and is answered after 5 s or when the endpoint closes', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    onTestFinished(() => void vi.useRealTimers())
    const { path, ask, endpoint } = await serve()
    const stall = async () => {
      const socket = connect(path)
      socket.write('{')
      expect((await ask({ operation: 'observe' })).ok).toBe(true)
      return { code: text(socket).then((reply) => JSON.parse(reply).error.code) }
    }
    const first = await stall()
    vi.advanceTimersByTime(5000)
    expect(await first.code).toBe('transport-incomplete')
    const second = await stall()
    await endpoint.close()
    expect(await second.code).toBe('actor-endpoint-closing')
  })

  test('no input makes the decoder throw, or passes without the token', () => {
    const request = fc.oneof(fc.jsonValue(), fc.constant({ operation: 'observe' }))
    const shaped = fc.record({
      protocol: fc.constant(PROTOCOL),
      transport_request_id: fc.jsonValue(),
      capability: fc.jsonValue(),
      request,
    })
    const lines = fc.oneof(fc.uint8Array(), fc.json(), shaped.map(JSON.stringify))
    fc.assert(
      fc.property(lines, (line) => 'refusal' in decodeRequest(Buffer.from(line), Buffer.alloc(0), 'the token')),
      { seed: 4, numRuns: 500 },
    )
  })
})

describe('invoking', () => {
  test('charges what is dispatched, and nothing else', async () => {
    const { ask, invoke, invocation, seen, meter } = await serve({ actions: 4 })
    const first = invocation(CHECK)
    const applied = await ask(first)
    expect(applied.result).toMatchObject({ status: 'applied', task_receipt: { code: 'action-applied' }, reason: null })
    const { decision_id } = applied.result.next_observation
    expect(decision_id).not.toBe(first.decision_id)
    expect(await ask(first)).toEqual(applied)
    expect((await ask({ ...first, decision_id })).error).toMatchObject({
      code: 'request-id-conflict',
      request_id: 'r1',
    })
    expect((await invoke('constructor')).error.code).toBe('world-action-not-available')
    expect((await invoke(CHECK)).result).toMatchObject({ status: 'rejected', next_observation: { decision_id } })
    await invoke(CHECK, { decision_id: 'old' })
    expect((await invoke(CHECK, { decision_id: 'old', arguments: { a: 1 } })).error.outcome).toBe('completed')
    expect(meter.truncation).toBe(null)
    expect((await invoke(CHECK)).error.code).toBe('world-action-budget-exhausted')
    expect(meter.truncation).toBe('actions')
    expect(seen.charged).toEqual(['action-applied', 'action-unavailable', 'decision-stale', 'actor-action-arguments'])
    expect((await ask({ operation: 'observe' })).result.decision_id).toBe(decision_id)
  })

  test('after the end, only capabilities and exact retries answer', async () => {
    const { ask, invoke, invocation } = await serve()
    const last = invocation('escalate-for-engineering-review')
    const ended = await ask(last)
    expect(ended.result).toMatchObject({
      terminated: true,
      truncated: false,
      reason: 'assessment-submitted',
      next_observation: null,
    })
    expect(await ask(last)).toEqual(ended)
    expect((await invoke(CHECK)).error.code).toBe('episode-closed')
    expect((await ask({ operation: 'observe' })).error).toMatchObject({ code: 'world-finished', outcome: 'completed' })
    const { task_world_id, actions } = (await ask({ operation: 'capabilities' })).result
    expect(task_world_id).toBe('dam-seepage-monitoring')
    expect(actions[0].input_schema).toEqual({ type: 'object', properties: {}, additionalProperties: false })
  })

  test('of 200 requests at once on one decision, one is applied, and their repeats are free', async () => {
    const { ask, invocation, seen, play } = await serve()
    const requests = Array.from({ length: 100 }, () => invocation('record-confirmation-reading'))
    const replies = await Promise.all([...requests, ...requests].map(ask))
    expect(replies.slice(100)).toEqual(replies.slice(0, 100))
    expect(seen.charged).toEqual(['action-applied', ...Array(99).fill('decision-stale')])
    expect(play.moves).toHaveLength(1)
  })

  test('controls cannot be listed or called', async () => {
    const { ask, invoke } = await serve({ world: pump })
    expect(JSON.stringify(await ask({ operation: 'capabilities' }))).not.toContain('host_continuation')
    expect((await invoke('host_continuation')).error.code).toBe('world-action-not-available')
  })

  test("a defect in a world gets the protocol's code, and its cause stays on the host", async () => {
    const steps = {
      throws: () => JSON.parse('the secret'),
      mutates: (state) => state.inspected.push(1),
      waits: async (state) => ({ state }),
      floods: (state) => ({ state, result: { text: 'x'.repeat(5 * 1024 * 1024) } }),
    }
    const actions = Object.fromEntries(Object.entries(steps).map(([name, step]) => [name, { description: name, step }]))
    const { invoke, seen } = await serve({ world: { ...dam, actions } })
    const errors = []
    for (const name of Object.keys(steps)) errors.push((await invoke(name)).error)
    expect(errors.map(({ code, outcome }) => `${code} ${outcome}`)).toEqual([
      'actor-invocation-outcome-unknown unknown',
      'actor-invocation-outcome-unknown unknown',
      'world-action-outcome-invalid unknown',
      'world-action-result-too-large completed',
    ])
    expect(JSON.stringify(errors)).not.toContain('secret')
    expect(seen.faults).toMatchObject(
      [/secret/, /States are frozen/, /not a promise/].map((part) => expect.stringMatching(part)),
    )
  })
})

describe('clients', () => {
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
      ['request-id-conflict', 'cli-invalid', 'cli-invalid', 'actor-unavailable', 'actor-transport-failed'].map(
        (code) => [2, '', code],
      ),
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
})
