// Agents that are real processes: recorded, resumed and retried. The model is scripted.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { startTape } from '../../src/gateway/replay/tape-files.ts'
import { fail, KEY } from '../gateway/provider.ts'
import { pause } from '../support/host.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { bySteps, scriptedModel, textOf } from '../support/scripted-model.ts'
import { callModel } from '../support/trials.ts'
import { ACT, VERIFY_A } from '../worlds/shell-actor.ts'
import { chatModel, lastWords, replayProject } from './fixture.ts'

const says = (content) => callModel({ messages: [{ role: 'user', content }] })
const THREE_CALLS = `${['one', 'two', 'three'].map(says).join(' && ')} && echo 42 > output.md`

function threeCalls(model, more = {}) {
  const agents = { a: shellAgent(THREE_CALLS, { model: 'openai/gpt-5.5', base_url: `${model.url}/v1` }) }
  return replayProject({ tasks: ['../tasks'], agents, isolation: SAME_USER, ...more }, answerTask())
}

test("a retry after a provider's error pays only for the rest, and a valid result is never continued", async () => {
  const model = await chatModel((_, index, response) => (index === 2 ? void fail(response, 500) : 'Fine.'))
  const { project, run, write } = threeCalls(model, { gate: undefined, retries: 1 })
  const [record] = (await run()).records
  expect(model.calls.map(({ body }) => lastWords(body))).toEqual(['one', 'two', 'three', 'three'])
  expect(record).toMatchObject({ attempt: 2, evaluation: { reward: 1 }, replay: { pass: null, resumed_calls: 2 } })
  expect(record.usage).toMatchObject({ model_calls: 3, replayed_calls: 2, paid_usd: expect.closeTo(0.01) })
  expect(project.read('.aec/runs/latest/spend.tsv').trim().split('\n')).toHaveLength(3)

  write({ limits: { model_calls: 9 } })
  await run({ resume: true })
  expect(model.calls).toHaveLength(7)
})

test('a pause of the runner during a call does not count against the retry that replays it', async () => {
  const model = await chatModel(async (_, index, response) => {
    if (index === 0) await pause(running.pid, 'alone', 6000)
    return index === 1 ? void fail(response, 500) : 'Fine.'
  })
  const { project } = threeCalls(model, { gate: undefined, retries: 1, limits: { time: 5 } })
  const running = project.aec(['run'], { OPENAI_API_KEY: KEY })
  await running
  expect(project.records()).toMatchObject([{ attempt: 2, evaluation: { reward: 1 }, replay: { resumed_calls: 1 } }])
})

test("a provider's stall voids a resumed trial as it does a live one, and does not cost its retry the time again", async () => {
  let isHanging = true
  const model = await chatModel((body) => (isHanging && lastWords(body) === 'three' ? undefined : 'Fine.'))
  const { project, run } = threeCalls(model, { gate: undefined, retries: 1, limits: { time: 600 } })
  const killed = project.aec(['run'], { OPENAI_API_KEY: KEY })
  const tape = '.aec/runs/latest/trials/s/answer/a/open/1/calls/1.jsonl'
  await expect.poll(() => model.calls.length).toBe(3)
  await expect.poll(() => project.read(tape).match(/"call":/g)?.length).toBe(2)
  killed.kill('SIGKILL')
  await killed
  // As if the first reply had taken 30 s, and the second had come after a silence of all the rest.
  const [head, first, second] = project
    .read(tape)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  Object.assign(first.call, { at: 0, ms: 30_000 })
  Object.assign(second.call, { at: 30_000, ms: 570_000, silent_ms: 570_000 })
  project.write({ [tape]: [head, first, second].map((line) => `${JSON.stringify(line)}\n`).join('') })

  isHanging = false
  const [record] = (await run({ resume: true })).records
  expect(record).toMatchObject({ attempt: 3, evaluation: { reward: 1 }, replay: { resumed_calls: 2 } })
  expect(Math.floor(record.timing.agent_seconds / 30)).toBe(2)
  expect(project.trialFile(record, 'attempts/2/attempt.json')).toContain('the provider sent nothing for 570 s')
})

test('a run that is killed goes on from its own calls, even if it is stopped again while it replays them', async () => {
  let isHanging = true
  const model = await chatModel((body) => (isHanging && lastWords(body) === 'three' ? undefined : 'Fine.'))
  const { project, run } = threeCalls(model, { gate: undefined })
  const killed = project.aec(['run'], { OPENAI_API_KEY: KEY })
  await expect.poll(() => model.calls.length).toBe(3)
  const tape = '.aec/runs/latest/trials/s/answer/a/open/1/calls/1.jsonl'
  await expect.poll(() => project.read(tape).match(/"call":/g)?.length).toBe(2)
  killed.kill('SIGKILL')
  await killed

  const stopper = new AbortController()
  const stopped = run({ resume: true, signal: stopper.signal })
  await expect.poll(() => model.calls.length).toBe(4)
  stopper.abort()
  await stopped
  isHanging = false
  const { records } = await run({ resume: true })
  expect(model.calls.map(({ body }) => lastWords(body))).toEqual(['one', 'two', 'three', 'three', 'three'])
  expect(records[0]).toMatchObject({ evaluation: { reward: 1 }, replay: { resumed_calls: 2 } })
})

test('a journey that is killed in its second session goes on from the calls of both', async () => {
  let isHanging = true
  const model = await chatModel((body) => (isHanging && lastWords(body) === 'second 2' ? undefined : 'Fine.'))
  // Each call holds the world's state, so it matches only if the world has come to the same point again.
  const script = `${ACT}state=$(grep -o '"sequence":[0-9]*' <<< "$reply" | head -1 | cut -d: -f2)
    ask() { ${says('WORDS').replace('WORDS', `'"$1"'`)}; }
    [ -f begun ] && { ask "state $state" && ask 'second 2'; exit; }
    touch begun; ask "state $state"; ${VERIFY_A}; ask 'first 2'`
  const agents = { a: shellAgent(script, { model: 'openai/gpt-5.5', base_url: `${model.url}/v1` }) }
  const { project, run } = replayProject({
    tasks: [{ world: 'pump-station' }],
    agents,
    isolation: SAME_USER,
    gate: undefined,
  })
  const killed = project.aec(['run'], { OPENAI_API_KEY: KEY })
  await expect.poll(() => model.calls.length).toBe(4)
  const tape = () => filesBelow(project.path('.aec/runs')).find((file) => file.endsWith('calls/1.jsonl'))
  await expect.poll(() => readFileSync(tape(), 'utf8').match(/"call":/g)?.length).toBe(3)
  killed.kill('SIGKILL')
  await killed

  isHanging = false
  const [resumed] = (await run({ resume: true })).records
  const asked = model.calls.map(({ body }) => lastWords(body))
  expect(asked).toEqual(['state 0', 'first 2', 'state 3', 'second 2', 'second 2'])
  expect(resumed).toMatchObject({ usage: { model_calls: 4 }, replay: { resumed_calls: 3 } })
  const [unbroken] = (await run()).records
  expect(resumed.evaluation).toMatchObject({ valid: true, metrics: unbroken.evaluation.metrics })
})

test('under Vitest a gate replays too, and an agent that goes direct runs live and is named', async () => {
  const model = await chatModel(() => 'Fine.')
  const { project, run, write } = threeCalls(model, { repetitions: 5 })
  const agents = {
    a: shellAgent(THREE_CALLS, { model: 'openai/gpt-5.5', base_url: `${model.url}/v1` }),
    direct: shellAgent('echo 42 > output.md', { model: 'openai/gpt-5.5', gateway: false }),
  }
  write({ agents }, { margin: 0.9 })
  await run({ updateBaseline: true })
  const { exitCode, all } = await project.vitest(['run', '--project', 'aec'])
  expect(exitCode, all).toBe(0)
  expect(all).toContain('direct/open runs live: any model calls that it makes go direct')
  expect(project.json('.aec/runs/latest/summary.json').suites[0].gate).toMatchObject({
    verdict: 'pass',
    replay: { replayed_trials: 5 },
  })
  expect(model.calls).toHaveLength(15)
})

test('the built-in agent goes on in a world after an outage, and replays with its child; a changed skill is a miss, named with its file', async ({
  skip,
}) => {
  needs(skip, 'bwrap')
  const repl = (code) => ({ toolCalls: [{ name: 'repl', arguments: JSON.stringify({ code }) }] })
  const look = "(await sh('cat $AEC_SKILLS_DIR/method/SKILL.md; mktemp; date; cat $SUITES/baselines/*')).stdout"
  const steps = bySteps({
    root: [repl(look), repl("await rlm('[[child]] Wait.').result"), repl('await world.observe()')],
    child: [],
  })
  const actions = [
    'record-confirmation-reading',
    'record-confirmation-reading',
    'inspect-downstream-area',
    'escalate-for-engineering-review',
  ]
  const model = await scriptedModel((request) => {
    if (model.requests.length === 7) return { error: { message: 'down' }, status: 500 }
    const results = request.messages.filter(({ role }) => role === 'tool').map(textOf)
    const id = [...(results.at(-1) ?? '').matchAll(/decision_id\W+([\w-]+)/g)].at(-1)?.[1]
    const action = actions[results.length - 3]
    return id && action ? repl(`JSON.stringify(await world.invoke('${action}', {}, '${id}'))`) : steps(request)
  })
  const skill = (ms) => ({
    'method/SKILL.md': `---\nname: method\ndescription: A method.\n---\nBe finished in ${ms}ms.\n`,
  })
  const tasks = [{ world: 'dam-seepage', profile: 'synthetic-rising-seepage' }]
  const { project, run, write } = replayProject({ tasks, treatments: { guided: { skills: ['../method'] } } }, skill(30))
  // If the agent could read the recording, its first result would differ once that exists.
  const rlm = {
    harness: 'rlm',
    model: 'openai/gpt-5.5',
    base_url: `${model.url}/v1`,
    options: { model_retries: 0 },
    mounts: ['.'],
    env: { SUITES: project.path('suites') },
  }
  write({ agents: { rlm }, retries: 1 })
  const recorded = await run({ updateBaseline: true })
  expect(recorded.gate.notes, recorded.gate.message).toContain(
    'Replayed once, for nothing: 1 of 1 trial replayed whole.',
  )
  expect(recorded.records[0]).toMatchObject({
    evaluation: { reward: 1 },
    attempt: 2,
    usage: { model_calls: 9, replayed_calls: 6 },
  })

  project.write(skill(60))
  const { gate } = await run()
  expect(gate.replay.differences).toMatchObject([
    { where: 'the result of the tool "repl"', after: expect.stringContaining('60ms') },
  ])
  expect(gate.comparisons[0].changes).toEqual(['method/SKILL.md'])
})

test.each([
  ['was cut off', { evaluation: { invalid_reason: { code: 'cancelled' } } }, [], [1, 2]],
  ['broke its harness', { evaluation: { invalid_reason: { code: 'harness_failed' } } }, [], [1]],
  ['ended on a refused call', { interrupted: true }, [{ call: { number: 3, reply: { status: 400 } } }], [1, 2]],
  ['failed, and was scored', { evaluation: { valid: true } }, [], undefined],
  ['was cancelled by a person', { isolation: { intervened: true } }, [], undefined],
  ['got a message, and was killed', { interrupted: true }, [{ intervened: true }], undefined],
])('what is replayed after an attempt that %s', (_, ending, more, numbers) => {
  const head = { digest: 'd', masks: [] }
  const lines = [{ head }, ...[1, 2].map((number) => ({ call: { number, reply: { status: 200 } } })), ...more]
  const { root } = createProject({
    'attempts/1/attempt.json': ending,
    'attempts/1/calls/1.jsonl': `${lines.map((line) => JSON.stringify(line)).join('\n')}\n{"call":{"numb`,
  })
  const { source } = startTape({ folder: root, head, baseline: null, rescoring: null })
  expect(source?.calls.map(({ number }) => number)).toEqual(numbers)
})
