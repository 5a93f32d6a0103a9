import { statSync } from 'node:fs'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import dam from '../../src/worlds/dam-seepage/world.ts'
import { decodeRequest } from '../../src/worlds/endpoint/decode.ts'
import { PROTOCOL } from '../../src/worlds/endpoint/protocol.ts'
import pump from '../../src/worlds/pump-station/world.ts'
import { CHECK, serve } from './serve.ts'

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
