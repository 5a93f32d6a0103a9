// Real gateways that record and replay, before a scripted provider.
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { packBody, unpackBody } from '../../src/gateway/replay/stored-reply.ts'
import { AttemptTape } from '../../src/gateway/replay/tape.ts'
import { CallTrajectory } from '../../src/gateway/trajectory/index.ts'
import { openGateway } from '../gateway/open.ts'
import { fail, frame, KEY, provider, reply, USAGE } from '../gateway/provider.ts'
import { createProject } from '../support/project.ts'

const [OLD, NEW] = ['1b4e28ba-2fa1-41d2-883f-0016d3cca427', '6fa459ea-ee8a-4ca4-894e-db77e160355e']

/** A gateway that records, or with `from`, replays what another has recorded. */
async function taped(name, upstream, { from = null, pass = 'paid', limits = {} } = {}) {
  const { root } = createProject()
  const stops = []
  const tape = new AttemptTape({
    ...{ folder: root, scratch: '', head: { digest: 'd', masks: [] }, rescoring: null, keepsRequests: true },
    order: from && { pass, tape: await from.finish() },
    written: async () => new Set(),
    redact: (text) => text.replaceAll(KEY, '[REDACTED]'),
    skipTime: (ms) => gateway.meter.skipTime(ms),
    stop: (reason) => stops.push(reason.code),
  })
  await tape.open()
  const gateway = await openGateway(name, upstream, { tape, limits })
  const finish = async () => {
    await gateway.providerError()
    await tape.close()
    return `${root}/calls/1.jsonl`
  }
  const say = async (content, more = {}, init = {}) =>
    (await gateway.post({ messages: [{ role: 'user', content }], ...more }, init)).text()
  return { ...gateway, tape, stops, finish, say }
}

function streamOf(pieces) {
  const deltas = pieces.map((content) => ({ choices: [{ index: 0, delta: { content } }] }))
  return [...deltas, { choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] }, '[DONE]'].map(frame).join('')
}

const streaming = (piecesOf) =>
  provider(async (call, response) =>
    response.setHeader('content-type', 'text/event-stream').end(streamOf(await piecesOf(call))),
  )
const wordsIn = (stream) => [...stream.matchAll(/"content":"(.*?)"/g)].map(([, piece]) => piece).join('')

test.for([
  ['anthropic', '/v1/messages'],
  ['openai', '/v1/chat/completions'],
  ['openai', '/v1/responses'],
  ['openrouter', '/v1/chat/completions'],
  ['google', '/v1beta/models/gemini-2.5-pro:generateContent'],
  ['google', '/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse'],
])('%s at %s replays whole and streamed replies, with their usage', async ([name, path]) => {
  const upstream = await provider((call, response) => reply(call, response, { encoding: 'gzip' }))
  const bodies = name === 'google' ? [{}] : [{}, { stream: true }]
  const talk = async ({ say }) => {
    const texts = []
    for (const body of bodies) texts.push(await say('Hello', body, { path }))
    return texts
  }
  const live = await taped(name, upstream)
  const heard = await talk(live)
  const replay = await taped(name, upstream, { from: live, pass: 'free' })
  expect(await talk(replay)).toEqual(heard)
  expect(upstream.calls).toHaveLength(bodies.length)
  expect(replay.meter.usage).toEqual(live.meter.usage)
  expect(replay.meter.usage.output_tokens).toBe(USAGE.output_tokens * bodies.length)
})

test('calls match in any order, equal ones in the order in which they began, and nothing replays after a miss', async () => {
  const upstream = await streaming(async ({ index }) => {
    // The first of the two equal calls is answered last.
    if (index === 0) await expect.poll(() => live.log.length).toBe(1)
    return [`reply ${index}`]
  })
  const live = await taped('openai', upstream)
  const first = live.say('same')
  await expect.poll(() => upstream.calls.length).toBe(1)
  await Promise.all([first, live.say('same')])
  for (const content of ['other', 'last']) await live.say(content)

  const { say, tape } = await taped('openai', upstream, { from: live })
  const heard = []
  for (const content of ['other', 'same', 'same', 'same', 'last']) heard.push(wordsIn(await say(content)))
  expect(heard).toEqual(['reply 2', 'reply 0', 'reply 1', 'reply 4', 'reply 5'])
  expect(tape.factsAfter()).toMatchObject({ baseline_calls: 3, difference: { call: 4 } })
})

test('ids of the caller are dropped, and a parameter or a feature header is a miss that the free pass refuses', async () => {
  const upstream = await provider()
  const live = await taped('anthropic', upstream)
  const tools = (description) => [{ name: 'search', description }]
  const usual = { temperature: 0, tools: tools('Finds a page.'), metadata: { user_id: 'one' } }
  await live.say('Hello', usual)
  const differenceAt = async (more, headers = {}) => {
    const { say, tape, stops } = await taped('anthropic', upstream, { from: live, pass: 'free' })
    await say('Hello', { ...usual, ...more }, { headers })
    return [tape.factsAfter().difference?.where, ...stops]
  }
  expect(await differenceAt({ metadata: { user_id: 'two' } }, { 'x-stainless-retry-count': '1' })).toEqual([undefined])
  expect(await differenceAt({ temperature: 0.1 })).toEqual(['the parameter "temperature"', 'needs_live_call'])
  expect(await differenceAt({}, { 'anthropic-beta': 'x' })).toContain('the header "anthropic-beta"')
  expect(await differenceAt({ tools: tools('Finds pages.') })).toContain('the description of the tool "search"')
  expect(await differenceAt({ system: 'Be brief.' })).toContain('the system prompt')
  expect(upstream.calls).toHaveLength(1)
})

test('a reply quotes the new value, even across events, and one that holds a secret is not kept', async () => {
  const upstream = await streaming(({ body }) => body.messages[0].content.match(/.{1,7}/g))
  const live = await taped('openai', upstream)
  await live.say(`Act on ${OLD} now`)
  await live.say(`The key is ${KEY}`)
  const replay = await taped('openai', upstream, { from: live, pass: 'free' })
  const lines = []
  replay.traffic.trajectory = new CallTrajectory(
    { trace: (line) => lines.push(line), settledLength: (text) => text.length },
    's',
    '',
  )
  expect(wordsIn(await replay.say(`Act on ${NEW} now`))).toBe(`Act on ${NEW} now`)
  expect(lines.at(-1)).toMatchObject({ role: 'assistant', content: `Act on ${NEW} now` })
  expect(readFileSync(await live.finish(), 'utf8')).not.toMatch(/made-up|The key is/)
})

test("an error that the request caused replays, and a provider's does not", async () => {
  const upstream = await provider((call, response) => {
    if (call.index === 0) return fail(response, 500)
    if (call.raw.includes('long')) return fail(response, 400, { message: 'too long', code: 'context_length_exceeded' })
    return reply(call, response)
  })
  const live = await taped('openai', upstream)
  for (const content of ['short', 'short', 'long']) await live.say(content)
  const { say, log } = await taped('openai', upstream, { from: live, pass: 'free' })
  expect([await say('short'), await say('long')]).toEqual([
    expect.stringContaining('Süß'),
    expect.stringContaining('too long'),
  ])
  expect(upstream.calls).toHaveLength(3)
  await expect
    .poll(() => log.map(({ status, replayed }) => [status, replayed]))
    .toEqual([
      [200, true],
      [400, true],
    ])
})

test('a reply that comes at once still counts its recorded time against the limit', async () => {
  const upstream = await provider()
  const live = await taped('openai', upstream)
  for (const content of ['one', 'two']) await live.say(content)
  const file = await live.finish()
  const lines = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  for (const { call } of lines.slice(1)) Object.assign(call, { at: call.number * 600_000, ms: 600_000 })
  const { root, write } = createProject()
  write({ slow: lines.map((line) => JSON.stringify(line)).join('\n') })

  const { say, meter } = await taped('openai', upstream, {
    from: { finish: () => `${root}/slow` },
    pass: 'free',
    limits: { time: 1000 },
  })
  const heard = []
  await meter.time(async () => {
    for (const content of ['one', 'two'])
      heard.push(await say(content, {}, { signal: meter.signal }).catch(() => 'nothing'))
    return { completion: null }
  })
  expect([heard[1], meter.truncation]).toEqual(['nothing', 'time'])
  expect(heard[0]).toContain('Süß')
})

test('a call that the baseline gave up on is not answered early', async () => {
  const upstream = await provider(() => {})
  const giveUp = async ({ say, log }, hasArrived) => {
    const patience = new AbortController()
    const call = say('slow', {}, { signal: patience.signal }).catch(() => {})
    await hasArrived()
    patience.abort()
    await call
    await expect.poll(() => log.length).toBe(1)
  }
  const live = await taped('openai', upstream)
  await giveUp(live, () =>
    expect
      .poll(() => upstream.calls.length)
      .toBe(1)
      .then(() => sleep(20)),
  )
  const waiting = await taped('openai', upstream, { from: live, pass: 'free' })
  await waiting.say('slow')
  expect(waiting.tape.factsAfter().difference.where).toBe('a call whose reply the baseline did not wait for')
})

test('any stream comes back event for event', () => {
  const piece = fc.string({ unit: fc.constantFrom('a', ' ', '"', '\\', '\n', 'ß', '😀', '{', '"text":"', '$&') })
  const event = fc.oneof(
    fc.record({ index: fc.nat(2), delta: fc.record({ text: piece }) }),
    fc.record({ sequence_number: fc.nat(3), delta: piece, arguments: piece }),
    fc.record({ other: piece }),
  )
  fc.assert(
    fc.property(fc.array(event, { minLength: 1, maxLength: 30 }), (events) => {
      const frames = events.map(frame)
      const stored = JSON.parse(JSON.stringify(packBody(frames.join('')).packed))
      expect(unpackBody(stored, [])).toEqual(frames)
    }),
    { seed: 1, numRuns: 300 },
  )
})
