import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { RECORDINGS, replay } from '../support/prime.ts'

const ALL = join(import.meta.dirname, '../../../shared/prime-agent/recordings')
const from = existsSync(ALL) ? ALL : RECORDINGS
const COMPLETIONS = {
  completed: 'end_turn',
  gate_failed: 'end_turn',
  completed_children_aborted: 'children_aborted',
  stopped_mid_task: 'stopped_mid_task',
  output_limit: 'max_tokens',
  cancelled: 'cancelled',
  provider_error: null,
  startup_error: null,
  killed: null,
}

function spend({ modelCalls, input, output, cacheRead, cacheWrite, costUsd }) {
  const tokens = {
    input_tokens: input,
    output_tokens: output,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
  }
  return modelCalls === 0 ? null : { model_calls: modelCalls, ...tokens, cost_usd: expect.closeTo(costUsd, 9) }
}

test.concurrent.for(readdirSync(from).filter((name) => /^(json|acp)-/.test(name)))('%s', async (name, { expect }) => {
  const expected = JSON.parse(readFileSync(join(from, name, 'expected.json'), 'utf8'))
  const { end, fault, meter, trajectory, kept, lines } = await replay(name, { from })

  expect(end.completion).toBe(COMPLETIONS[expected.status])
  expect(end.exitCode).toBe(expected.exitCode)
  expect(fault?.code).toBe(expected.status === 'startup_error' ? 'start_failed' : undefined)
  const status = expected.status === 'provider_error' ? Number(/\d{3}$/.exec(name)?.[0] ?? 400) : undefined
  expect(end.providerError?.status).toBe(status)
  expect(meter.usage).toEqual(spend(expected.usage))
  const brokenOff = trajectory.some(({ stop_reason }) => stop_reason === 'aborted')
  expect(meter.complete).toBe(expected.usageNotRecordedByPrime.modelCalls === 0 && !brokenOff)

  expect(end.sessions).toHaveLength(expected.sessions.length)
  for (const session of expected.sessions) {
    const link = { parent_session_id: session.parentSessionId, parent_tool_call_id: session.spawnToolCallId }
    const record = end.sessions.find(({ id }) => id === session.sessionId)
    expect(record).toMatchObject({ ...link, usage: spend(session.usage), end: session.lastStopReason })
    const own = trajectory.filter(({ session_id }) => session_id === session.sessionId)
    expect(own[0]).toMatchObject({ role: 'session', ...link })
    expect(own.filter(({ role }) => role === 'model_response')).toHaveLength(session.assistantMessages)
    expect(kept).toContain(session.file.replace('state/', 'logs/prime/'))
  }
  if (expected.mode === 'acp' && expected.status === 'completed') {
    // The session was not closed at `end_turn`, but after the agent's last words.
    const order = lines('logs/prime/acp.jsonl').map(
      ({ message }) => message.params?.update?.content?.text ?? message.method,
    )
    expect(order.indexOf(end.finalText)).toBeGreaterThan(0)
    expect(order.indexOf('session/close')).toBeGreaterThan(order.indexOf(end.finalText))
  }
})
