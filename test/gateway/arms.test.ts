// What a run makes of an arm that gets no usable reply, or replies from another model, under the real command.
import { expect, test } from 'vitest'
import { callModel, runScripts } from '../support/trials.ts'
import { fail, KEY, provider, repliesTo, reply } from './provider.ts'

const settingsFor = ({ url }, suite = {}, agent = {}) => ({
  agent: { model: 'openai/gpt-5.5', base_url: `${url}/v1`, ...agent },
  env: { OPENAI_API_KEY: KEY },
  suite,
})
const failuresOf = (project) =>
  [...project.read('.aec/runs/latest/junit.xml').matchAll(/name="s: (\w+)\/open [^"]+"/g)].map(([, arm]) => arm).sort()
const ran = (project, name) =>
  project.records().filter(({ agent, evaluation }) => agent.name === name && evaluation.valid)

test('an arm that never gets a usable reply stops early, and the run says why', async () => {
  const upstream = await provider((call, response) =>
    call.body.long ? fail(response, 400, { message: 'prompt is too long' }) : reply(call, response),
  )
  const { project, result } = await runScripts(
    {
      login: 'echo "Please log in. Your key is $OPENAI_API_KEY"',
      path: `OPENAI_BASE_URL=$OPENAI_BASE_URL/beta ${callModel()} || echo failed > output.md`,
      rejects: `${callModel({ stream: true })}; echo "ZodError: bad chunk" >&2; exit 1`,
      wrong: `OPENAI_BASE_URL=$OPENAI_BASE_URL/beta ${callModel()}; ${callModel()}; echo 7`,
      crashes: `${callModel()}; ${callModel({ messages: [{ role: 'assistant' }] })}; exit 1`,
      overlong: `${callModel({ long: true })} || echo Too long`,
    },
    settingsFor(upstream, { repetitions: 10 }),
  )
  expect(result.exitCode).toBe(1)
  expect(failuresOf(project)).toEqual(['login', 'path', 'rejects'])
  const junit = project.read('.aec/runs/latest/junit.xml')
  expect(junit).toContain('Its last words: Please log in. Your key is [REDACTED]')
  expect(junit).toContain('the gateway answered 404 to POST /v1/beta/chat/completions')
  expect(junit).toContain('Its last words: ZodError: bad chunk')
  for (const name of ['login', 'path', 'rejects']) expect(ran(project, name).length).toBeLessThan(9)
  for (const name of ['wrong', 'crashes', 'overlong'])
    expect(ran(project, name).map(({ evaluation }) => evaluation.reward)).toEqual(Array(10).fill(0))
  const calls = upstream.calls.length
  expect((await project.aec(['run', '--resume'], { OPENAI_API_KEY: KEY })).exitCode).toBe(1)
  expect(upstream.calls).toHaveLength(calls)
})

test('quick failures do not stop an arm whose slow trial is answered', async () => {
  const held = []
  const upstream = await provider((call, response) => {
    if (call.index === 0) return held.push(() => reply(call, response))
    fail(response, 400)
    if (call.index === 5) setTimeout(held[0], 1000)
  })
  const { project, result } = await runScripts({ a: callModel() }, settingsFor(upstream, { repetitions: 12 }))
  expect([result.exitCode, ran(project, 'a').length]).toEqual([0, 12])
})

test('the summary names a model that stood in, and an arm of several models fails', async () => {
  const turns = {}
  const upstream = await provider(({ url, body }, response) => {
    turns[body.arm] = (turns[body.arm] ?? 0) + 1
    const model = body.by[turns[body.arm] % body.by.length]
    response.end(JSON.stringify({ ...repliesTo(url, body).whole, model }))
  })
  const arms = {
    dated: ['gpt-5.5', 'gpt-5.5-2026-04-23'],
    alias: ['gpt-5-mini'],
    mixed: ['gpt-5.5', 'gpt-5-mini'],
    agreed: ['gpt-5.5', 'gpt-5-nano'],
  }
  const side = callModel({ model: 'gpt-5-nano', arm: 'side', by: ['gpt-5-nano'] })
  const scripts = Object.entries(arms).map(([arm, by]) => [
    arm,
    `${side} && ${callModel({ arm, by })} && echo 42 > output.md`,
  ])
  const { project, result, records } = await runScripts(
    Object.fromEntries(scripts),
    settingsFor(upstream, { repetitions: 2 }, { allow: { models: ['openai/gpt-5-nano'] } }),
  )
  expect(records.alias.usage.served_models).toEqual(['gpt-5-mini', 'gpt-5-nano'])
  expect(result.stdout.match(/\w+(?=\/open asked for gpt)/g).sort()).toEqual(['agreed', 'alias', 'mixed'])
  expect([result.exitCode, failuresOf(project)]).toEqual([1, ['mixed']])
  expect(result.stdout).toContain('mixed/open asked for "gpt-5.5", and several models answered: gpt-5-mini, gpt-5.5')
})
