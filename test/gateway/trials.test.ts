// Agents that call a scripted provider through the gateway, under the real command.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { pipeline } from 'node:stream'
import { expect, onTestFinished, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { callModel, runScripts } from '../support/trials.ts'
import { fail, KEY, provider, reply, USAGE } from './provider.ts'

const model = 'openai/gpt-5.5'
const prices = { [model]: { input: 100, output: 600, cache_read: 0 } }
const call = (say = 'hi') => callModel({ say })
const envFor = ({ url }) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` })

test.for([SAME_USER, 'sandbox'])(
  'curl, Python and fetch reach the model, and never the key: %s',
  async (isolation, { skip }) => {
    needs(skip, 'curl', 'python3', 'rev', ...(isolation === SAME_USER ? [] : ['bwrap']))
    const upstream = await provider()
    const curl = `curl -sf -o /dev/null $OPENAI_BASE_URL/chat/completions -H "Authorization: Bearer $OPENAI_API_KEY" -d '{"model":"'$AEC_MODEL'"}'`
    const python = `import os, urllib.request as u
u.urlopen(u.Request(os.environ['OPENAI_BASE_URL'] + '/responses', b'{"model":"gpt-5.5"}', {'Authorization': 'Bearer ' + os.environ['OPENAI_API_KEY']})).read()`
    const node = `const { OPENAI_BASE_URL: url, OPENAI_API_KEY: key } = process.env
fetch(url + '/responses', { method: 'POST', headers: { authorization: 'Bearer ' + key }, body: '{"model":"gpt-5.5","stream":true}' }).then((r) => r.text())`
    // Reversed, so that redaction hides nothing from this test.
    const dump = `(env; cat /proc/self/environ; find ~ . $TMPDIR -type f -exec cat {} +) | tr '\\0' '\\n' | rev`
    const direct = `curl -s -m 2 -d '{}' ${upstream.url}/v1/responses >/dev/null`
    const { project, records } = await runScripts(
      { a: `${curl}; python3 -c "$PY"; node -e "$JS"; ${isolation === 'sandbox' ? direct : ':'}; ${dump}` },
      {
        agent: { model, env: { PY: python, JS: node }, secrets: ['OPENAI_API_KEY', 'COPY'], network: [upstream.host] },
        suite: { isolation },
        env: { ...envFor(upstream), COPY: KEY },
      },
    )
    expect(upstream.calls.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill(`Bearer ${KEY}`))
    expect(records.a.usage).toMatchObject({ model_calls: 3, input_tokens: 2100, source: 'gateway', complete: true })
    expect(records.a.usage.cost_usd).toBeGreaterThan(0)
    const seen = [...project.trialFile(records.a, 'logs/stdout.log')].reverse().join('')
    expect(seen).not.toContain(KEY)
    const [, token] = /OPENAI_API_KEY=(\S+)/.exec(seen)
    const [, url] = /OPENAI_BASE_URL=(\S+)/.exec(seen)
    const late = fetch(`${url}/responses`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}` },
      body: '{}',
    })
    expect(
      await late.then(
        ({ status }) => status,
        () => 401,
      ),
    ).toBe(401)
    for (const file of filesBelow(project.path('.aec/runs/latest/')))
      expect(readFileSync(file, 'utf8')).not.toContain(KEY)
    const log = project.trialFile(records.a, 'logs/gateway.jsonl').trim().split('\n').map(JSON.parse)
    expect(log[0]).toMatchObject({ path: '/v1/chat/completions', model: 'gpt-5.5', status: 200, usage: USAGE })
  },
)

test('reaches a provider over TLS, directly or through a proxy, and only if its certificate is trusted', async ({
  skip,
}) => {
  needs(skip, 'openssl')
  const keys = createProject()
  const request =
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', request.split(' '), { cwd: keys.root, stdio: 'ignore' })
  const upstream = await provider(undefined, { key: keys.read('key'), cert: keys.read('cert') })
  const tunnels = []
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url)
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    pipeline(socket, connect(Number(new URL(upstream.url).port), '127.0.0.1'), socket, () => {})
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void proxy.close())
  const run = async (env) => {
    const settings = { agent: { model }, env: { ...envFor(upstream), ...env } }
    return (await runScripts({ a: `${call()} && echo 42 > output.md` }, settings)).records.a
  }
  const trusting = { NODE_EXTRA_CA_CERTS: keys.path('cert') }
  const [direct, proxied, distrusted] = await Promise.all(
    [trusting, { ...trusting, HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` }, {}].map(run),
  )
  for (const record of [direct, proxied]) expect(record).toMatchObject({ usage: USAGE, evaluation: { reward: 1 } })
  expect(tunnels).toEqual([upstream.host])
  expect(distrusted.evaluation.invalid_reason).toEqual({
    code: 'provider_error',
    message: expect.stringContaining('certificate'),
  })
  expect(upstream.calls.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${KEY}`))
})

test('only the wire says whether the provider ended a trial', async () => {
  const upstream = await provider((call, response) => {
    const status = Number(call.body.say)
    return status ? fail(response, status) : reply(call, response)
  })
  const { records, rewards } = await runScripts(
    {
      hidden: `${call()}; ${call('500')}; echo 42 > output.md`,
      recovered: `${call('503')}; ${call()}; echo 42 > output.md`,
      provoked: `${call('400')}; exit 1`,
      unanswered: `${call('404')}; exit 0`,
      forged: 'echo "API Error: 529 overloaded" >&2; exit 1',
    },
    { agent: { model, base_url: `${upstream.url}/v1` }, env: { OPENAI_API_KEY: KEY } },
  )
  expect(rewards).toEqual({ hidden: null, recovered: 1, provoked: 0, unanswered: null, forged: 0 })
  expect(records.hidden.outcome).toMatchObject({ provider_error: { status: 500 }, exit_code: 0 })
  expect(records.recovered).toMatchObject({ usage: USAGE, outcome: { provider_error: null } })
  expect(records.forged.usage).toMatchObject({ model_calls: 0, cost_usd: 0, source: 'gateway', complete: true })
})

test('a hosted tool reaches the provider only if the suite allows it', async () => {
  const upstream = await provider()
  const using = (type) => `${callModel({ tools: [{ type }] })} && echo 42 > output.md`
  const { rewards } = await runScripts(
    { listed: using('web_search'), unlisted: using('code_interpreter') },
    { agent: { model, allow: { hosted_tools: ['web_search'] } }, env: envFor(upstream) },
  )
  expect(rewards.listed).toBe(1)
  expect(upstream.calls.map(({ body }) => body.tools)).toEqual([[{ type: 'web_search' }]])
})

test('an agent that never stops calling is stopped at its cost limit, and scored', async () => {
  const upstream = await provider()
  const { records } = await runScripts(
    { a: `echo 41 > output.md; while :; do ${call()}; sleep 0.01; done` },
    { agent: { model }, suite: { prices, limits: { cost_usd: 0.3 } }, env: envFor(upstream) },
  )
  expect(upstream.calls).toHaveLength(3)
  expect(records.a).toMatchObject({ outcome: { host_truncation: 'cost_usd' }, evaluation: { reward: 0.5 } })
  expect(records.a.usage.cost_usd).toBeCloseTo(0.3)
})

test('a budget holds over a resume, and a larger one finishes the trials that it cut off', async () => {
  const upstream = await provider()
  const agents = { a: shellAgent(`${call()} && ${call()} && echo 42 > output.md`, { model }) }
  const suite = { tasks: ['../tasks'], isolation: SAME_USER, repetitions: 3, agents }
  const project = createProject({ ...answerTask(), 'aec.config.json': { prices, concurrency: 1 } })
  const run = async (cost_usd, ...flags) => {
    project.write({ 'suites/s.yaml': { ...suite, budget: { cost_usd } } })
    await project.aec(['run', ...flags], envFor(upstream))
    const results = project.records().map(({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward)
    return [upstream.calls.length, ...results.sort()]
  }
  expect(await run(0.25)).toEqual([3, 1, 'budget', 'budget'])
  expect(await run(0.25, '--resume')).toEqual([3, 1, 'budget', 'budget'])
  // The trial that was cut off does not pay again for the call that it had made.
  expect(await run(5, '--resume')).toEqual([6, 1, 1, 1])
})

test('a login that is not a key goes direct, with no gateway', async () => {
  const { records, rewards } = await runScripts(
    { a: '[ -z "$ANTHROPIC_BASE_URL$ANTHROPIC_API_KEY" -a -n "$CLAUDE_CODE_OAUTH_TOKEN" ] && echo 42 > output.md' },
    {
      agent: { model: 'anthropic/claude-opus-5', secrets: ['CLAUDE_CODE_OAUTH_TOKEN'] },
      env: { CLAUDE_CODE_OAUTH_TOKEN: 'made-up-login', ANTHROPIC_API_KEY: KEY },
    },
  )
  expect(rewards.a).toBe(1)
  expect(records.a.usage).toMatchObject({ source: null, cost_usd: null })
})

test('settings that would defeat the gateway or a cost limit are refused together', async () => {
  const agents = {
    unpriced: { model: 'openai/unheard-of' },
    other: { model, allow: { models: ['openai/nor-this', 'google/gemini-2.5-pro'] } },
    wide: { model, network: ['127.0.0.1'] },
    moved: { model, env: { OPENAI_BASE_URL: 'http://127.0.0.1:1' } },
    builtIn: { harness: 'rlm', command: undefined, model: 'openai/gpt-5', gateway: false },
    direct: { model, gateway: false, allow: {} },
  }
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      budget: { cost_usd: 1 },
      agents: Object.fromEntries(Object.entries(agents).map(([name, more]) => [name, shellAgent(':', more)])),
    },
  })
  const { exitCode, stderr } = await project.aec(['run'], envFor(await provider()))
  expect(exitCode).toBe(2)
  for (const words of [
    'the price of "openai/unheard-of" is unknown',
    'the price of "openai/nor-this" is unknown',
    "is not a model of this agent's provider",
    'past the gateway',
    'the gateway sets OPENAI_BASE_URL',
    'calls to "openai/gpt-5.5" go direct, and the agent reports no cost',
    'calls to "openai/gpt-5" go direct',
    '"allow" is for the gateway',
  ])
    expect(stderr).toContain(words)
})
