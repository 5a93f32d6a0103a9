// The real `aec-agent` under a bare ACP client. Only the model is scripted.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { bySteps, scriptedModel, textOf } from '../support/scripted-model.ts'
import { AGENT, KEY, repl, resultsOf, startAgent, systemOf } from './support.ts'

async function start(answer, options = {}) {
  const model = await scriptedModel(answer)
  const flags = ['--model', 'openai-compatible/m', '--base-url', `${model.url}/v1`]
  return { model, ...(await startAgent(flags, { OPENAI_API_KEY: KEY }, options)) }
}

/** Runs cells in the root, and gives what the model saw of each, by the cell's name. */
async function runCells(cells, options = {}, children = {}) {
  const root = Object.entries(cells).map(([id, code]) => repl(id, code))
  const agent = await start(bySteps({ root, ...children }), options)
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'end_turn' })
  const results = resultsOf(agent.model.requests.at(-1))
  return { ...agent, seen: Object.fromEntries(Object.keys(cells).map((id, index) => [id, results[index]])) }
}

test('cells share variables, show output and value, and survive loops and crashes', async () => {
  const { seen, updates } = await runCells(
    {
      both: "const { a, b: [c = 2] } = { a: await Promise.resolve(40), b: [] }; console.log('printed'); sum()\nfunction sum() { return a + c }",
      again: "let a = 1; class K {}; import { EOL } from 'node:os'; [sum(), typeof K, EOL]",
      shell:
        "fs.writeFileSync('m.mjs', 'export default 7'); [await sh('echo $OPENAI_API_KEY; exit 3'), (await import('./m.mjs')).default]",
      long: "'x'.repeat(50_000) + 'END'",
      whole: '$out[4].length',
      thrown: '\nnull.x',
      syntax: 'const = 1',
      loop: 'while (true) {}',
      hung: "setTimeout(() => { throw new Error('late') }); await new Promise(() => {})",
      kept: 'a',
      shadow: "import crypto from 'node:crypto'; typeof crypto.createHash",
      starved: "console.log('before'); await 0; while (true) {}",
      fresh: 'const z = typeof a; z',
      crash: 'process.exit(9)',
      after: "process.send?.(null); (await sh('sleep 0.05; echo 42', { timeout: 3_600_000 })).stdout",
    },
    { cell_timeout: 1 },
  )
  expect(seen).toMatchObject({
    both: 'printed\n=> 42',
    again: "[ 3, 'function', '\\n' ]",
    shell: "[ { code: 3, stdout: '\\n', stderr: '' }, 7 ]",
    whole: '50003',
    thrown: expect.stringMatching(/^TypeError.*\n {2}at cell-6:2$/),
    syntax: expect.stringMatching(/^SyntaxError/),
    loop: expect.stringContaining('all variables are kept'),
    hung: expect.stringMatching(/in the background] Error: late.*timed out/s),
    kept: '1',
    shadow: 'function',
    starved: expect.stringMatching(/^before\n.*blocked.*These variables are gone: (?=.*sum)(?=.*EOL)/),
    fresh: 'undefined',
    crash: expect.stringMatching(/exited with code 9. These variables are gone: z\./),
    after: '42',
  })
  expect(seen.long).toMatch(/^x{4000}\n.*out\[4].*\nx{3997}END$/)
  expect(updates.filter(({ status }) => status === 'failed')).toHaveLength(6)
  expect(updates.at(-1)).toMatchObject({ sessionUpdate: 'agent_message_chunk', content: { text: 'Done.' } })
})

test('depth and width are bounded, and an awaited result stays out of the context', async () => {
  const { seen, model } = await runCells(
    {
      wide: "const all = await Promise.allSettled([1, 2].map(() => rlm('[[deep]]').result)); all.map(({ status }) => status)",
      late: "await send('root.1', 'hello')",
    },
    { max_depth: 1, max_children: 1, cell_timeout: 0.3 },
    { deep: [repl('d', "rlm('deeper'); await sh('sleep 1')"), { content: 'a private result' }] },
  )
  expect(seen.wide).toMatch(/the limit is 1 at once.*\[ 'fulfilled', 'rejected' ]/s)
  expect(seen.late).toContain('"root.1" has ended')
  expect(model.requests.flatMap(resultsOf).join()).toContain('the depth limit is 1')
  expect(JSON.stringify(model.requests.at(-1))).not.toContain('a private result')
})

test('memory is versioned, rolls back, runs skills and gives children their roles', async () => {
  const save = (kind, content) =>
    `await memory.save({ kind: '${kind}', id: 'x', content: ${content}, evidence: 'seen' })`
  const { seen, model, project } = await runCells(
    {
      versions: `[${save('skill', '(n) => n * 2')}, ${save('skill', "'(n) => n * 3'")}, await skills.x(7)]`,
      back: "[await memory.rollback('skill', 'x'), await skills.x(7)]",
      unproven: "await memory.save({ kind: 'memory', id: 'y', content: 'z' })",
      spec: `${save('subagent', "'You check units.'")}; await rlm('[[child]]', { spec: 'x' }).result`,
      note: `${save('prompt', "'Loads are in kN.'")}; await memory.remove('subagent', 'x', 'unused')`,
    },
    {},
    { child: [] },
  )
  expect(seen).toMatchObject({
    versions: '[ 1, 2, 21 ]',
    back: '[ 3, 14 ]',
    unproven: expect.stringContaining('evidence'),
  })
  expect(model.requests.filter((request) => systemOf(request).includes('You check units.'))).toHaveLength(1)
  expect(systemOf(model.requests.at(-1))).toContain('Loads are in kN.')
  const { changes } = project.json('.aec-agent/harness/harness_state.json')
  expect(changes.map(({ version, tool_call_id }) => `${tool_call_id} ${version}`)).toEqual(
    'versions 1,versions 2,back 3,spec 1,note 1,note 2'.split(','),
  )
})

test('autonomous mode goes on until its gate passes or its budget is spent, with heartbeats', async () => {
  const done = { content: 'Done.' }
  const root = [repl('a', "await heartbeat(0.05, 'Look.')"), done, repl('b', 'await heartbeat(null)'), done]
  const autonomous = { gate: 'cat ready', max_turns: 6 }
  const agent = await start(bySteps({ root: [...root, repl('c', "fs.writeFileSync('ready', '')")] }), { autonomous })
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'end_turn' })
  expect(
    agent.model.requests
      .at(-1)
      .messages.filter(({ role }) => role === 'user')
      .map(textOf),
  ).toEqual(['Go.', '[heartbeat]\nLook.', expect.stringMatching(/^\[continue].*No such file/s)])
  await execa('rm', [agent.project.path('ready')])
  expect(await agent.prompt('Again.')).toMatchObject({ stopReason: 'max_turn_requests' })
  expect(agent.model.requests).toHaveLength(12)
})

test('cells receive messages, refine and compact, and the heartbeat option wakes a waiting parent', async () => {
  const lesson = { kind: 'memory', id: 'units', content: 'Loads are in kN.', evidence: 'the child said so' }
  const steps = bySteps({
    root: [
      repl('hear', "const none = await receive(0); rlm('[[child]]'); JSON.stringify([none, await receive()])"),
      { content: 'Waiting.' },
      repl('learn', "await send('root.1', 'go'); const learnt = await refine('Units.'); await compact()"),
    ],
    child: [repl('tell', "await send('parent', 'kN'); await receive()")],
    after: [repl('kept', 'learnt[0].version')],
  })
  const aside = (request) => (/^You refine/.test(systemOf(request)) ? JSON.stringify([lesson]) : '[[after]]')
  const agent = await start((request) => (request.tools ? steps(request) : { content: aside(request) }), {
    heartbeat: 0.1,
  })
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'end_turn' })
  const { requests } = agent.model
  const woken = requests.find(({ messages }) => textOf(messages.at(-1)).startsWith('[heartbeat]'))
  expect(resultsOf(woken)).toEqual(['[null,{"from":"root.1","kind":"message","text":"kN"}]'])
  expect(requests.filter(({ tools }) => !tools)).toHaveLength(2)
  expect(resultsOf(requests.at(-1))).toEqual(['1'])
  expect(systemOf(requests.at(-1))).toContain(lesson.content)
})

test.for([
  [{ max_tokens: 2000 }, 0, 2],
  [{ timeout: 1 }, 1100, 1],
])('the autonomous budget %j ends a session', async ([autonomous, delay, calls]) => {
  const agent = await start(() => sleep(delay, { content: 'Done.' }), { autonomous })
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'max_turn_requests' })
  expect(agent.model.requests).toHaveLength(calls)
})

test('the options bound replies, previews, continuations and retries', async () => {
  let down = false
  const steps = bySteps({ root: [repl('long', "'x'.repeat(1000)")] })
  const options = { max_output_tokens: 77, preview_chars: 200, max_continuations: 2, model_retries: 1 }
  const agent = await start((request) => (down ? { error: { message: 'down' }, status: 500 } : steps(request)), {
    ...options,
    autonomous: true,
  })
  const { requests } = agent.model
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'max_turn_requests' })
  // The cell, the answer, and an answer to each continuation.
  expect(requests.map(({ max_tokens }) => max_tokens)).toEqual([77, 77, 77, 77])
  expect(resultsOf(requests[1])[0]).toMatch(/^x{100}\n.*\nx{100}$/)
  down = true
  expect((await agent.prompt('Again.')).error.message).toContain('status 500')
  expect(requests).toHaveLength(6)
})

test('a goal outlasts a continuation and the compaction that an overlong prompt forces', async () => {
  const overlong = { error: { message: 'maximum context length exceeded' }, status: 400 }
  const replies = [{ content: 'Done.' }, overlong, { content: 'A summary.' }, repl('g', 'await goal.complete()')]
  const agent = await start(() => replies.shift() ?? { content: 'Done.' }, { autonomous: true, goal: 'Reach the sea.' })
  expect(await agent.prompt('Go.')).toMatchObject({ stopReason: 'end_turn' })
  const { requests } = agent.model
  expect(requests.map((request) => systemOf(request).includes('Reach the sea.'))).toEqual([
    true,
    true,
    false,
    true,
    false,
  ])
  expect(textOf(requests[3].messages[1])).toMatch(/^Go\..*A summary\.$/s)
})

test('a cancelled turn ends its children and their commands, and the session goes on', async () => {
  const spin = repl('s', "await sh('while :; do echo . >> ticks; sleep 0.02; done')")
  const agent = await start(
    bySteps({
      root: [repl('r', "const kept = 5; rlm('[[child]]'); 0"), { content: 'Waiting.' }, repl('k', 'kept')],
      child: [spin],
    }),
  )
  const turn = agent.prompt('Go.')
  await expect.poll(() => agent.project.exists('ticks') && agent.model.requests.length, { timeout: 60_000 }).toBe(3)
  agent.cancel()
  expect(await turn).toMatchObject({ stopReason: 'cancelled' })
  expect(await agent.prompt('Go on.')).toMatchObject({ stopReason: 'end_turn' })
  const ticks = agent.project.read('ticks')
  await new Promise((resolve) => setTimeout(resolve, 200))
  expect(agent.project.read('ticks')).toBe(ticks)
  expect(resultsOf(agent.model.requests.at(-1))).toEqual(['0', '5'])
})

test.for([
  ['anthropic', 'ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', '', {}],
  ['google', 'GEMINI_API_KEY', 'GOOGLE_GEMINI_BASE_URL', '', {}],
  ['openai', 'OPENAI_API_KEY', 'OPENAI_BASE_URL', '/v1', { openai_api: 'responses' }],
])('calls %s from the usual variables, with only a shell', async ([provider, key, url, path, options]) => {
  const command = { toolCalls: [{ id: 'c', name: 'shell', arguments: '{"command":"echo $((6 * 7))"}' }] }
  const model = await scriptedModel(
    bySteps({ root: [{ ...command, ...(provider === 'google' && { finishReason: 'stop' }) }] }),
  )
  const env = { AEC_MODEL: 'm', [key]: KEY, [url]: model.url + path }
  const agent = await startAgent([], env, { ...options, features: { repl: false } })
  const { inputTokens, outputTokens } = (await agent.prompt('Go.')).usage
  expect(model.usage).toEqual({ model_calls: 2, input_tokens: inputTokens, output_tokens: outputTokens })
  expect(resultsOf(model.requests[1]).join()).toContain('42')
})

test("keeps the whole of an OpenRouter id, under the gateway's variables", async () => {
  const model = await scriptedModel(() => ({ content: 'Done.' }))
  const keys = { OPENROUTER_API_KEY: KEY, OPENAI_API_KEY: KEY }
  const urls = { OPENROUTER_BASE_URL: `${model.url}/v1`, OPENAI_BASE_URL: `${model.url}/v1` }
  await (await startAgent([], { AEC_MODEL: 'openai/gpt-5', ...keys, ...urls })).prompt('Go.')
  expect(model.requests.map((request) => request.model)).toEqual(['openai/gpt-5'])
})

test('tries a broken stream again, and takes a whole reply in one request', async () => {
  let requests = 0
  const server = createServer((_, response) => {
    const first = ++requests === 1
    response.setHeader('content-type', first ? 'text/event-stream' : 'application/json')
    const choices = [{ index: 0, message: { role: 'assistant', content: 'Whole.' }, finish_reason: 'stop' }]
    response.end(first ? 'data: {"choices":[{"delta":{"role":"assistant"}}]}\n\n' : JSON.stringify({ choices }))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const url = `http://127.0.0.1:${server.address().port}/v1`
  const agent = await startAgent(['--model', 'openai/m', '--api-key', KEY, '--base-url', url])
  expect(await agent.prompt('Go.')).toEqual({ stopReason: 'end_turn' })
  expect([requests, agent.updates.at(-1).content.text]).toEqual([2, 'Whole.'])
})

test.for([
  [[], 'no model was named'],
  [['--model', 'anthropic/m'], 'needs ANTHROPIC_API_KEY'],
  [['--model', 'openai/m', '--api-key', KEY, '--options', '{"features":{"memry":false}}'], 'Did you mean "memory"?'],
])('the arguments %j exit with 2, and say: %s', async ([args, words]) => {
  const result = await execa(process.execPath, [AGENT, ...args], { extendEnv: false, reject: false, input: '' })
  expect(result).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining(words) })
})
