// Whose fault it is when a call is silent. The gateway's clock is faked, so no test waits.
import { expect, onTestFinished, test, vi } from 'vitest'
import * as proc from '../../src/environments/clock/proc.ts'
import { runnerTime, watchRunner } from '../../src/environments/clock/runner-time.ts'
import { openGateway } from './open.ts'
import { frame, provider, repliesTo, reply } from './provider.ts'

const SSE = { 'content-type': 'text/event-stream' }
const PATIENT = { timeout: 60_000 }
const pass = (seconds) => vi.advanceTimersByTime(seconds * 1000)

/** Makes calls that are answered after so many seconds each, and then whatever `last` does. */
async function trial({ name = 'openai', limit = 1000, answers = [], timedOut }, last = async () => {}) {
  vi.useFakeTimers({ toFake: ['performance'] })
  onTestFinished(() => vi.useRealTimers())
  const held = []
  const upstream = await provider((call, response) => {
    if (call.body.seconds === undefined) return held.push(response)
    pass(call.body.seconds)
    return reply(call, response)
  })
  const gateway = await openGateway(name, upstream, { timeLimit: limit })
  for (const seconds of answers) await (await gateway.post({ seconds })).text()
  await last(async (stream) => {
    const sent = gateway.post({ stream }).catch(() => {})
    await expect.poll(() => held, PATIENT).toHaveLength(1)
    return { sent, response: held[0] }
  }, gateway.post)
  if (timedOut) vi.spyOn(gateway.meter, 'truncation', 'get').mockReturnValue('time')
  return (await gateway.providerError())?.message ?? 'scored'
}

const silent =
  (seconds, stream = false) =>
  async (open) => {
    await open(stream)
    pass(seconds)
  }

/** A stream that begins, and then sends `text` after each of these gaps. */
const streaming =
  (text, ...gaps) =>
  async (open) => {
    const { sent, response } = await open(true)
    response.writeHead(200, SSE).write(frame(repliesTo('/messages', {}).events[0]))
    const reader = (await sent).body.getReader()
    await reader.read()
    for (const seconds of gaps) {
      pass(seconds)
      response.write(text)
      await reader.read()
    }
  }

const word = frame({ type: 'content_block_delta', delta: { text: 'a' } })
const [HUNG, SCORED] = [/^the provider sent nothing for \d+ s$/, /^scored$/]
const anthropic = { name: 'anthropic', answers: [5] }

test.for([
  ['a call that hung for most of the time', { answers: [5, 9] }, silent(600), HUNG],
  ['a first call that did, under a short limit', { limit: 20 }, silent(15), HUNG],
  ['a stream that stalled', anthropic, streaming(': busy\n\n', 600), HUNG],
  ['a stream of pings', anthropic, streaming(frame({ type: 'ping' }), 300, 300), HUNG],
  ['a hang that ended too late', { answers: [5, 700, 5] }, undefined, HUNG],
  ['a stream that should have opened at once', anthropic, silent(241, true), HUNG],
  ['a call that was under way', { answers: [5, 9] }, silent(450), SCORED],
  ['a call as slow as the others', { answers: [5, 300] }, silent(600), SCORED],
  ['one slow answer', { answers: [700] }, undefined, SCORED],
  ['a stream that never stops', anthropic, streaming(word, 300, 300, 300), SCORED],
  ['a loop after quick calls', { answers: [1, 1] }, async () => pass(990), SCORED],
])('time runs out after %s', async ([, settings, last, expected]) => {
  expect(await trial({ ...settings, timedOut: true }, last)).toMatch(expected)
})

test.for([
  ['a first call after a minute', {}, silent(61), HUNG],
  ['a first call sooner', {}, silent(30), SCORED],
  ['a first stream that should open at once', { name: 'anthropic' }, silent(16, true), HUNG],
  ['a later one', anthropic, silent(200, true), SCORED],
  ['a later call after five minutes', { answers: [5] }, silent(300), HUNG],
  ['the same of a slow model', { answers: [100] }, silent(300), SCORED],
  ['a stalled stream after five minutes', anthropic, streaming(': busy\n\n', 300), HUNG],
  ['a stream that is going well', anthropic, streaming(word, 300, 1), SCORED],
])('the agent leaves %s', async ([, settings, last, expected]) => {
  expect(await trial(settings, last)).toMatch(expected)
})

test('an agent that stops reading a stream does not make the provider silent', async () => {
  const unread = async (open) => {
    const { sent, response } = await open(true)
    response.writeHead(200, SSE)
    const large = frame({ choices: [{ delta: { content: 'x'.repeat(2 ** 20) } }] })
    for (let count = 0; count < 60; count++) response.write(large)
    const reply = await sent
    // Every buffer on the way is full once the provider can send no more.
    let before = -1
    const isStuck = () => {
      const [was, now] = [before, response.socket._handle.writeQueueSize]
      before = now
      return now > 0 && now === was
    }
    await expect.poll(isStuck, { ...PATIENT, interval: 300 }).toBe(true)
    pass(900)
    onTestFinished(() => reply.body.cancel().catch(() => {}))
  }
  expect(await trial({ answers: [1], timedOut: true }, unread)).toBe('scored')
})

/** Keeps the runner at work for so many seconds, in spells that are too short to be pauses. */
function work(seconds) {
  onTestFinished(() => vi.restoreAllMocks())
  onTestFinished(watchRunner())
  for (let spell = 0; spell < seconds * 2; spell++) {
    vi.spyOn(proc, 'readTurns').mockReturnValue({ ranMs: 1e9 + spell * 1000, waitedMs: 0 })
    pass(0.5)
    runnerTime()
  }
}

test.for([
  [
    'does not blame the provider for an answer that it was late to hear',
    (response) => response.writeHead(503).end(),
    SCORED,
  ],
  ['still sees a hang', null, HUNG],
])('a busy runner %s', async ([, answer, expected]) => {
  const whileBusy = async (open, post) => {
    const { sent, response } = await open(false)
    work(15)
    if (!answer) return
    answer(response)
    await (await sent).text()
    await (await post({ seconds: 0.1 })).text()
  }
  expect(await trial({ limit: 20, timedOut: true }, whileBusy)).toMatch(expected)
})
