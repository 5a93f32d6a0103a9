import { once } from 'node:events'
import { createServer } from 'node:http'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { rewardFrom } from '../../src/trial/reward.ts'
import { SANDBOX } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const GRADE = answerTask()['tasks/answer/tests/test.sh']
const outcomesOf = (project) =>
  project.records().map(({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward)

/** A judge whose status for each call, counted from 1, is up to `answer`. */
async function judge(answer: (call: number, body: string) => number) {
  let calls = 0
  const server = createServer((request, response) => {
    response.statusCode = answer(++calls, request.url)
    response.end()
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const address = `127.0.0.1:${server.address().port}`
  return { address, calls: () => calls, ask: `curl -fs "http://${address}/$(cat output.md)"` }
}

async function runJudged(
  service,
  onFailure: string,
  { answer = '42', isolation = SANDBOX, task = {}, repetitions = 1 } = {},
) {
  const verifier = `${service.ask} || { ${onFailure}; }\n${GRADE}`
  const { project } = await runScripts(
    { a: `echo ${answer}` },
    {
      suite: { isolation, repetitions, verifier: { network: [service.address] } },
      task: { 'tests/test.sh': verifier, ...task },
      env: { AEC_CONCURRENCY: '1' },
    },
  )
  return project
}

const ZERO = 'echo 0 > /logs/verifier/reward.txt'

test.for(['exit 1', `${ZERO}; exit 1`, `${ZERO}; exit 0`])(
  'a judge that fails now and then costs no score: %s',
  async (onFailure, { skip }) => {
    needs(skip, 'bwrap', 'curl')
    // The first call is the health check's, which is tried again too.
    const project = await runJudged(await judge((call) => (call % 3 === 1 ? 503 : 200)), onFailure, { repetitions: 4 })
    expect(outcomesOf(project)).toEqual([1, 1, 1, 1])
    expect(project.records().map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1])
  },
)

test.for([
  [SANDBOX, {}],
  [SANDBOX, { 'solution/solve.sh': '' }],
  [SAME_USER, {}],
])('an outage that gives a quiet 0 is invalid: %s %j', async ([isolation, task], { skip }) => {
  needs(skip, 'bwrap', 'curl')
  const project = await runJudged(await judge((call) => (call > 1 ? 503 : 200)), `${ZERO}; exit 0`, { isolation, task })
  expect(outcomesOf(project)).toEqual(['verifier_unhealthy'])
})

test('an answer that breaks a sound judge is scored 0, and a plain 0 gets no second chance', async ({ skip }) => {
  needs(skip, 'bwrap', 'curl')
  const broken = await runJudged(await judge((_, url) => (url === '/poison' ? 500 : 200)), 'exit 1', {
    answer: 'poison',
  })
  expect(broken.records()).toMatchObject([
    { attempt: 1, evaluation: { reward: 0, output_fault: expect.stringContaining('exited with 1') } },
  ])
  const asked = []
  const wrong = await runJudged(await judge((_, url) => asked.push(url) && 200), 'exit 1', { answer: '7' })
  expect([outcomesOf(wrong), asked.filter((url) => url === '/7')]).toEqual([[0], ['/7']])
})

test("a verifier may exit with its tests' status, with or without a solution", async () => {
  for (const task of [{}, { 'solution/solve.sh': '' }]) {
    const verifier = `${GRADE}grep -qx 42 output.md`
    const { records, rewards } = await runScripts(
      { right: 'echo 42', half: 'echo 41', wrong: 'echo 7' },
      { task: { 'tests/test.sh': verifier, ...task } },
    )
    expect(rewards).toEqual({ right: 1, half: 0.5, wrong: 0 })
    expect(Object.values(records).map(({ evaluation }) => evaluation.output_fault)).toEqual([null, null, null])
  }
})

test('with check: false, an agent cannot void its 0 by leaving nothing for the verifier', async () => {
  const { rewards } = await runScripts(
    { a: 'true' },
    {
      suite: { tasks: [{ path: '../tasks', check: false }] },
      task: { 'tests/test.sh': `set -e; cat output.md\n${GRADE}` },
    },
  )
  expect(rewards.a).toBe(0)
})

test('a fault in scoring never starts the agent again, even if its work cannot be rebuilt', async () => {
  const project = createProject({ launches: '' })
  const broken = project.path('broken')
  const a = shellAgent(`echo >> ${project.path('launches')}; touch ${broken}; echo $KEY > key; echo 42 > output.md`, {
    secrets: ['KEY'],
  })
  project.write({
    ...answerTask('tasks/t', { 'tests/test.sh': `[ -e ${broken} ] && exit 1\n${GRADE}` }),
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, agents: { a } },
  })
  for (const _ of [1, 2]) await project.aec(['run', '--out', '.aec/run', '--resume'], { KEY: 'key-0123456789' })
  expect([outcomesOf(project), project.read('launches')]).toEqual([['verifier_unhealthy'], '\n'])
})

test('an agent that had finished when the run was killed is not paid for again', async () => {
  const project = createProject({ launches: '', hold: '' })
  const wait = `touch ${project.path('scoring')}; while [ -s ${project.path('hold')} ]; do sleep 0.05; done`
  project.write({
    hold: 'yes',
    ...answerTask('tasks/t', { 'tests/test.sh': `${wait}\n${GRADE}` }),
    'suites/s.yaml': {
      tasks: [{ path: '../tasks', check: false }],
      isolation: SAME_USER,
      agents: { a: shellAgent(`echo >> ${project.path('launches')}; echo 42 > output.md`) },
    },
  })
  const running = project.aec(['run'])
  await expect.poll(() => project.exists('scoring')).toBe(true)
  running.kill('SIGKILL')
  await running
  project.write({ hold: '' })
  await project.aec(['run', '--resume'])
  expect([outcomesOf(project), project.read('launches')]).toEqual([[1], '\n'])
  expect(filesBelow(project.path('.aec/runs/latest/')).filter((file) => file.endsWith('unscored.json'))).toEqual([])
})

test('a verifier may give several metrics, and "reward" says which count', async () => {
  const writes = (json, text = '') =>
    `echo '${json}' > /logs/verifier/reward.json; ${text && `echo ${text} > /logs/verifier/reward.txt`}`
  const several = { 'tests/test.sh': writes('{"accuracy": 1, "style": 0.2, "lines": 700, "note": "x"}') }
  const project = createProject({
    ...answerTask('tasks/both', { 'tests/test.sh': writes('{"passed": 7, "total": 7}', '1') }),
    ...Object.assign(
      {},
      ...['named', 'range', 'unnamed', 'weighted'].map((name) => answerTask(`tasks/${name}`, several)),
    ),
  })
  const entry = (name, reward) => ({ path: `../tasks/${name}`, reward })
  const tasks = [
    entry('both'),
    entry('named', 'style'),
    entry('range', 'lines'),
    entry('unnamed'),
    entry('weighted', { accuracy: 3, style: 1 }),
  ]
  project.write({ 'suites/s.yaml': { tasks, isolation: SAME_USER, agents: { a: shellAgent('true') } } })
  await project.aec(['run'])
  expect(project.records().map(({ evaluation }) => evaluation.invalid_reason?.message ?? evaluation.reward)).toEqual([
    1,
    0.2,
    expect.stringContaining('from "lines", is 700'),
    expect.stringContaining('as in "reward: accuracy"'),
    0.8,
  ])
  expect(project.records()[0].evaluation.metrics).toEqual({ passed: 7, total: 7, reward: 1 })
})

test('a weighted reward lies between its metrics, and full marks give exactly 1', () => {
  const parts = fc.array(
    fc.tuple(fc.double({ min: 0, max: 1, noNaN: true }), fc.double({ min: 1e-6, max: 1e6, noNaN: true })),
    { minLength: 1 },
  )
  fc.assert(
    fc.property(parts, (pairs) => {
      const [values, weights] = [0, 1].map((side) => pairs.map((pair) => pair[side]))
      const reward = rewardFrom({ ...values }, { ...weights })
      expect(reward).toBeGreaterThanOrEqual(Math.min(...values) - 1e-9)
      expect(reward).toBeLessThanOrEqual(Math.max(...values) + 1e-9)
      expect(rewardFrom({ ...values.map(() => 1) }, { ...weights })).toBe(1)
    }),
    { seed: 1 },
  )
})
