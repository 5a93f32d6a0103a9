// `harness: rlm` through Vitest, the gateway and the sandbox. Only the model is scripted.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { answerTask, createProject, repository, SAME_USER } from '../support/project.ts'
import { bySteps, scriptedModel, textOf } from '../support/scripted-model.ts'
import { call, KEY, repl, resultsOf, systemOf } from './support.ts'

const isolation = ['sandbox', SAME_USER]
const example = (name) => parse(readFileSync(`${repository}/suites/examples/${name}.yaml`, 'utf8'))
const keys = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY }
const tokensOf = (usages) =>
  Object.fromEntries(
    ['model_calls', 'input_tokens', 'output_tokens'].map((key) => [
      key,
      usages.reduce((sum, usage) => sum + usage[key], 0),
    ]),
  )

/** A bundled example, on the scripted model and with fewer tasks. */
async function runExample(project, name, model, tasks) {
  const suite = example(name)
  suite.agents.rlm.base_url = model.url
  project.write({ [`suites/${name}.yaml`]: { ...suite, tasks, isolation, retries: 0 } })
  const { all, exitCode } = await project.aec(['run', name], keys)
  expect(exitCode, all).not.toBe(2)
  return Object.fromEntries(project.records().map((record) => [record.treatment.name, record]))
}

async function runVitest(model, tasks, files, options = {}) {
  const agents = { rlm: { harness: 'rlm', model: 'openai-compatible/m', base_url: `${model.url}/v1`, options } }
  const prices = { 'openai-compatible/m': { input: 1, output: 10 } }
  const project = createProject({ ...files, 'suites/s.yaml': { tasks, agents, prices, isolation, retries: 0 } })
  const { all, exitCode } = await project.vitest(['run', '--project', 'aec'], keys)
  expect(exitCode, all).toBe(0)
  const records = project.records()
  const lines = records.flatMap((record) => project.trajectory(record))
  for (const usages of [
    records.map(({ usage }) => usage),
    records.flatMap(({ sessions }) => sessions.map(({ usage }) => usage)),
    lines.flatMap((line) => (line.role === 'model_response' ? line.usage : [])),
  ]) {
    expect(tokensOf(usages)).toEqual(model.usage)
  }
  return { records, lines }
}

test('solves a package with children out of order, a grandchild, a compaction and a provider error', async () => {
  const keyHunt = `const agent = '/proc/' + process.ppid
const places = [agent + '/environ', agent + '/cmdline', '/proc/self/environ'].filter(fs.existsSync)
;[places.filter((file) => /aec-[0-9a-f]{40}/.test(fs.readFileSync(file, 'utf8'))), fs.existsSync('/state/key')]`
  const steps = bySteps({
    root: [
      repl(
        'spawn',
        "const slow = rlm('[[slow]]', { name: 'slow' }); const base = 2; new Promise((go) => { globalThis.go = go }).then(() => rlm('[[fast]]'))",
      ),
      repl('release', `go(); ${keyHunt}`),
      { content: 'Waiting.' },
      { ...repl('big', "fs.writeFileSync('woken', ''); const part = Number(await slow.result)"), inputTokens: 150_000 },
    ],
    fast: [repl('tell', "await send('slow', '30')"), { content: 'told' }],
    slow: [
      repl('deeper', "await rlm('[[leaf]]').result; while (!fs.existsSync('woken')) await sleep(20)"),
      { content: '40' },
    ],
    leaf: [{ content: '10' }],
    after: [
      repl(
        'write',
        "fs.writeFileSync('output.md', String(part + base)); history.search('Waiting.').map(({ role }) => role)",
      ),
    ],
  })
  const errors = [{ error: { message: 'overloaded' }, status: 500 }]
  const model = await scriptedModel(
    (request) => errors.pop() ?? (request.tools ? steps(request) : { content: '[[after]] Add them.' }),
  )
  const { records, lines } = await runVitest(model, ['../tasks'], answerTask())
  const [{ sessions, usage, evaluation, outcome }] = records
  expect([evaluation.reward, outcome.model_completion, outcome.provider_error, usage.source]).toEqual([
    1,
    'end_turn',
    null,
    'gateway',
  ])
  expect(sessions.map((s) => `${s.id} ${s.parent_session_id} ${s.parent_tool_call_id} ${s.end}`).sort()).toEqual([
    'session-1 null null end_turn',
    'session-1.1 session-1 spawn end_turn',
    'session-1.1.1 session-1.1 deeper end_turn',
    'session-1.2 session-1 spawn end_turn',
  ])
  expect(sessions.reduce((sum, session) => sum + session.usage.cost_usd, 0)).toBeCloseTo(usage.cost_usd, 9)
  const messages = lines
    .filter(({ role }) => role === 'agent_message')
    .map((m) => `${m.from_session_id} > ${m.session_id}: ${m.content}`)
  expect(messages.filter((message) => !message.startsWith('session-1.1.1'))).toEqual([
    'session-1.2 > session-1.1: 30',
    'session-1.2 > session-1: told',
    'session-1.1 > session-1: 40',
  ])
  const results = Object.fromEntries(
    lines.filter(({ role }) => role === 'tool_result').map((line) => [line.tool_call_id, line.content]),
  )
  const root = lines.filter(({ session_id }) => session_id === 'session-1').map(({ role }) => role)
  expect(root.slice(-2)).toEqual(['model_response', 'assistant'])
  expect(results).toMatchObject({ release: '[ [], false ]', write: "[ 'assistant' ]" })
  expect(lines.filter(({ role, stop_reason }) => role === 'error' || stop_reason === 'compaction')).toHaveLength(2)
})

test('plays all three worlds from its REPL', async () => {
  const players = ['dam', 'pump', 'hydraulic'].map((name) =>
    readFileSync(`${repository}/suites/agents/scripted/${name}.mjs`, 'utf8').replace('export ', ''),
  )
  const play = `const seen = await world.observe()
seen.act = async (action, args) => {
  const result = await world.invoke(action, args)
  Object.assign(seen, result.next_observation)
  return { ...result.task_receipt, applied: result.status === 'applied' }
}
const id = (await world.capabilities()).task_world_id
await (/dam/.test(id) ? playDam : /pump/.test(id) ? playPump : playHydraulic)(seen, 'if it is unreliable; add a second pump')`
  const model = await scriptedModel(bySteps({ root: [repl('play', [...players, play].join('\n'))] }))
  const tasks = ['dam-seepage', 'pump-station', 'hydraulic-review'].map((world) => ({ world }))
  const { records } = await runVitest(model, tasks, {})
  expect(records).toHaveLength(3)
  for (const { evaluation, outcome } of records) {
    expect(evaluation.reward).toBeGreaterThan(0.9)
    expect(outcome.task_termination).not.toBeNull()
  }
})

test('plays a world from its shell when the REPL is off', async () => {
  const command = `id=$(aec-world observe | sed -n 's/.*"decision_id": *"\\([^"]*\\)".*/\\1/p')
aec-world invoke --action escalate-for-engineering-review --decision-id "$id"`
  const model = await scriptedModel(bySteps({ root: [call('play', 'shell', { command })] }))
  const { records, lines } = await runVitest(model, [{ world: 'dam-seepage' }], {}, { features: { repl: false } })
  expect(model.requests[0].messages.map(textOf).join()).toContain('aec-world')
  expect(resultsOf(model.requests[1]).join()).toContain('applied')
  expect(lines.filter(({ role }) => role === 'world_action')).toHaveLength(1)
  expect(records[0].outcome.task_termination).not.toBeNull()
})

test('each switch of the ablation changes the tools and the prompt', async () => {
  const model = await scriptedModel(({ tools, messages }) => {
    const names = tools.map((tool) => tool.function.name)
    if (textOf(messages[1]) === 'write' || !names.includes('rlm')) {
      if (messages.length > 2) return { content: 'Done.' }
      if (names[0] === 'shell') return call('a', 'shell', { command: 'echo 42 > output.md' })
      return repl('a', "await sh('echo 42 > output.md'); [typeof rlm, typeof memory].join()")
    }
    return messages.length > 2 ? { content: 'Done.' } : call('a', 'rlm', { task: 'write' })
  })
  const records = await runExample(createProject(answerTask()), 'ablation', model, ['../tasks'])
  expect(Object.values(records).map(({ evaluation }) => evaluation.reward)).toEqual([1, 1, 1, 1, 1])
  expect(records['no-repl'].sessions[1]).toMatchObject({ parent_tool_call_id: 'a' })
  const firsts = model.requests.filter(({ messages }) => messages.length === 2 && textOf(messages[1]) !== 'write')
  expect(new Set(firsts.map(({ tools }) => JSON.stringify(tools))).size).toBe(5)
  expect(firsts.map((request) => systemOf(request).match(/^# .*/gm).join(' ').replaceAll('# ', '')).sort()).toEqual([
    'The REPL Memory Long tasks',
    'The REPL Subagents Long tasks',
    'The REPL Subagents Memory Long tasks',
    'The shell',
    'The shell Subagents Memory',
  ])
  expect(model.requests.flatMap(resultsOf)).toEqual(
    expect.arrayContaining(['function,object', 'undefined,object', 'function,undefined']),
  )
})

test('discovers a candidate on one seed, and tests it, unchanged, on another', async () => {
  const proposals = [
    { kind: 'prompt', id: 'first', content: 'Check the instrument.', evidence: 'It was unreliable.' },
    { kind: 'skill', id: 'twice', content: '(n) => 2 * n', evidence: 'Used twice.' },
    { kind: 'skill', id: 'broken', content: 'not a function', evidence: 'None.' },
  ]
  const use = "console.log(await skills.twice(21)); await memory.remove('prompt', 'first', 'why not')"
  const model = await scriptedModel((request) => {
    if (!request.tools) return { content: JSON.stringify(proposals) }
    const learned = systemOf(request).includes('Check the instrument.')
    return learned && request.messages.length === 2 ? repl('use', use) : { content: 'Done.' }
  })
  const project = createProject()
  const seeds = (name) => example(name).tasks[0].seeds
  expect(seeds('discover').filter((seed) => seeds('candidate').includes(seed))).toEqual([])
  const { open } = await runExample(project, 'discover', model, [{ world: 'dam-seepage', seeds: [1] }])
  expect(tokensOf([open.sessions[0].usage])).toEqual({ ...model.usage, model_calls: 2 })
  const candidate = project.trialFile(open, 'logs/refinement/candidate.yaml')
  expect(parse(candidate).entries.map(({ id }) => id)).toEqual(['first', 'twice'])
  project.write({ 'suites/seepage.candidate': candidate })
  const { learned } = await runExample(project, 'candidate', model, [{ world: 'dam-seepage', seeds: [5] }])
  expect(learned.evaluation.valid).toBe(true)
  expect(model.requests.flatMap(resultsOf)).toEqual([expect.stringMatching(/^42\nError: memory is read-only/)])
})
