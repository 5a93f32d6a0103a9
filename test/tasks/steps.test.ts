// Tasks of several steps. Where there is a model, it is scripted.
import { readFileSync } from 'node:fs'
import { relative } from 'node:path'
import { expect, test } from 'vitest'
import { trialFolder } from '../../src/evidence/trial-id.ts'
import { KEY } from '../agent/support.ts'
import { MODES, SANDBOX, skipWithout } from '../environments/boxes.ts'
import { needsImages, TINY } from '../support/images.ts'
import { createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { callModel } from '../support/trials.ts'

const NAMES = ['one', 'two', 'three']
/** Each instruction is a step's name, and the step is solved by a file of that name that holds its reward. */
const SOLVE = 'read step; echo 1 > $step'

function stepsTask(folder, settings = {}, more = {}) {
  const files = {
    'task.toml': `${settings.task ?? ''}\n${NAMES.map((name) => `[[steps]]\nname = "${name}"\n${settings[name] ?? ''}\n`).join('')}`,
    'tests/test.sh': '. /tests/name.sh; { cat $name || echo 0; } > /logs/verifier/reward.txt',
    'tests/name.sh': 'name=none',
    'solution/solve.sh': SOLVE,
    ...Object.fromEntries(NAMES.map((name) => [`steps/${name}/instruction.md`, `# canary\n${name}\n`])),
    ...Object.fromEntries(NAMES.map((name) => [`steps/${name}/tests/name.sh`, `name=${name}`])),
    ...more,
  }
  return Object.fromEntries(
    Object.entries(files).flatMap(([name, text]) => (text ? [[`${folder}/${name}`, text]] : [])),
  )
}

async function run(files, scripts, suite = {}, env = {}) {
  const agents = Object.entries(scripts).map(([name, agent]) => [
    name,
    typeof agent === 'string' ? shellAgent(agent) : agent,
  ])
  const project = createProject({
    ...files,
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      retries: 0,
      agents: Object.fromEntries(agents),
      ...suite,
    },
  })
  const { all } = await project.aec(['run'], env)
  expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
  const records = Object.fromEntries(
    project.records().map((record) => [`${record.task.id} ${record.agent.name}`, record]),
  )
  const results = Object.entries(records).map(([key, { evaluation, steps = [] }]) => [
    key,
    evaluation.invalid_reason?.message ?? [evaluation.reward, ...steps.map(({ reward }) => reward)],
  ])
  return { project, records, results: Object.fromEntries(results) }
}

const PREPARED = {
  'steps/two/workdir/given/data': 'new',
  'steps/two/workdir/setup.sh': 'cat one given/data > /logs/artifacts/seen; rm -- "$0"',
  'steps/two/tests/test.sh': `[ "$(echo $(cat /logs/artifacts/seen))" = "1 new" ] && [ ! -e setup.sh ] && [ $MARK = step ] &&
    [ ! -e elsewhere/data ] && grep -q -e '' /logs/agent/trajectory.json && . /tests/name.sh && cat $name > /logs/verifier/reward.txt`,
  'steps/two/solution/solve.sh': 'echo 1 > two',
}
const PREPARED_TOML = {
  two: 'verifier.env.MARK = "step"\nhealthcheck = { command = "test -f one", interval_sec = 0.01 }',
}
/** It looks for what is not its own, and lays a link where the next step's files will go. */
const PRYING = `${SOLVE}; find /tests/ /logs/verifier/ /aec/step/ -type f >&2 2>/dev/null; [ $step != one ] || { mkdir elsewhere; ln -s elsewhere given; ln -s ~ home; }`

test.for(MODES)(
  '%s: steps share a workspace, and each has its own files, tests and evidence',
  async (isolation, { skip }) => {
    skipWithout(isolation, skip)
    const { project, records, results } = await run(
      stepsTask('tasks/t', PREPARED_TOML, PREPARED),
      { a: PRYING },
      { isolation },
    )
    expect(results).toEqual({ 't a': [1, 1, 1, 1] })
    const record = records['t a']
    expect(record.sessions).toHaveLength(3)
    expect(project.trajectory(record).flatMap(({ role, content }) => (role === 'user' ? content.trim() : []))).toEqual(
      NAMES,
    )
    const folder = trialFolder(project.path('.aec/runs/latest'), record.trial_id)
    const onDisk = filesBelow(folder).map((file) => relative(folder, file))
    expect(onDisk.toSorted()).toEqual(
      [
        ...record.artefacts.map(({ path }) => path),
        'record.json',
        'report.js',
        ...onDisk.filter((path) => /output\/(given|home)$/.test(path)),
      ].sort(),
    )
    expect(onDisk).toEqual(
      expect.arrayContaining(['steps/one/output/one', 'steps/two/logs/verifier/reward.txt', 'output/three']),
    )
    expect(onDisk).not.toContain('steps/one/output/two')
    if (isolation === SANDBOX) expect(onDisk).not.toContain('logs/stderr.log')
    expect(readFileSync(`${folder}/changes.diff`, 'utf8')).toContain('b/one')
  },
)

test('the reward is the mean of the steps that ran, or the last, and each step has its own time', async () => {
  const { records, results } = await run(
    {
      ...stepsTask('tasks/mean', { two: 'min_reward = 0.5' }),
      ...stepsTask('tasks/final', {
        task: 'multi_step_reward_strategy = "final"',
        one: 'min_reward = { reward = 0.25 }',
      }),
    },
    { half: 'read step; [ $step = three ] || echo 0.75 > $step', early: 'echo 0.5 > one; echo 1 > three' },
  )
  expect(results).toEqual({
    'mean half': [0.5, 0.75, 0.75, 0],
    'mean early': [0.25, 0.5, 0],
    'final half': [0, 0.75, 0.75, 0],
    'final early': [1, 0.5, 0, 1],
  })
  expect(records['mean half'].evaluation.metrics).toEqual({ reward: 0.5 })
  const slow = await run(stepsTask('tasks/t', { two: 'agent.timeout_sec = 1' }), {
    a: 'read step; [ $step != two ] || sleep 600; echo 1 > $step',
  })
  expect(slow.records['t a'].steps.map(({ reward, host_truncation }) => [reward, host_truncation])).toEqual([
    [1, null],
    [0, 'time'],
    [1, null],
  ])
})

test("a step that fails is the agent's only if a control gets through it, and never raises the mean", async () => {
  const needsOne = { 'steps/two/workdir/setup.sh': 'test ! -e broken' }
  const { records, results } = await run(
    {
      ...stepsTask('tasks/sound', {}, needsOne),
      ...stepsTask('tasks/setup', {}, { 'steps/three/workdir/setup.sh': 'echo no tool >&2; exit 3' }),
      ...stepsTask('tasks/first', { one: 'healthcheck = { command = "false", retries = 1, interval_sec = 0 }' }),
      ...stepsTask('tasks/verifier', {}, { 'steps/three/tests/test.sh': 'exit 1' }),
      ...stepsTask(
        'tasks/unsolved',
        { one: 'min_reward = 1' },
        { 'solution/solve.sh': '', 'steps/two/workdir/setup.sh': 'test -e one' },
      ),
    },
    { breaks: `${SOLVE}; touch broken`, garbles: `${SOLVE}; [ $step != two ] || echo words > two` },
  )
  expect(results).toMatchObject({
    'sound breaks': [1 / 3, 1, 0, 0],
    'sound garbles': [2 / 3, 1, 0, 1],
    'setup breaks': expect.stringMatching(/not healthy: in the step "three", .*setup.sh exited with 3: no tool/),
    'first breaks': expect.stringMatching(/in the step "one", its health check exited with 1/),
    'verifier breaks': expect.stringMatching(/not healthy: in the step "three", .*wrote no reward/),
    'unsolved breaks': [1, 1, 1, 1],
  })
  expect(records['sound breaks'].evaluation.output_fault).toMatch(/in the step "two", its setup.sh/)
  for (const id of ['setup', 'first', 'verifier']) expect(records[`${id} breaks`].sessions).toEqual([])
})

test("the model's limits are the whole trial's, and a provider's fault in any step voids it", async () => {
  const { url } = await scriptedModel(({ messages }) =>
    messages[0].content === 'down' ? { error: { message: 'no' }, status: 401 } : { content: 'Done.' },
  )
  const ask = (content) => callModel({ messages: [{ role: 'user', content }] })
  const model = { model: 'openai/gpt-5.5', base_url: `${url}/v1` }
  const { records, results } = await run(
    stepsTask('tasks/t'),
    {
      capped: shellAgent(`read step; ${ask('up')} && echo 1 > $step`, model),
      failed: shellAgent(`${SOLVE}; [ $step = one ] || ${ask('down')}`, model),
    },
    { limits: { model_calls: 2 } },
    { OPENAI_API_KEY: KEY },
  )
  expect(results['t capped']).toEqual([2 / 3, 1, 1, 0])
  expect(records['t capped']).toMatchObject({ usage: { model_calls: 2 }, outcome: { host_truncation: 'model_calls' } })
  expect(records['t failed']).toMatchObject({
    frozen: null,
    evaluation: { invalid_reason: { code: 'provider_error' } },
  })
})

test('in an image, a server lasts through the steps, which have their own users, verifiers and artifacts', async ({
  skip,
}) => {
  const env = await needsImages(skip)
  const settings = {
    ...PREPARED_TOML,
    one: 'agent.user = "1000"\nartifacts = ["/app/owner"]',
    three: 'verifier.environment_mode = "separate"\nartifacts = ["/app/three"]',
  }
  const files = {
    ...PREPARED,
    'environment/Dockerfile': `FROM ${TINY}\nRUN mkdir -m 777 /app\nWORKDIR /app\n`,
    'steps/three/tests/name.sh': 'name=three; [ ! -e one ] || name=none',
  }
  const script = `${PRYING}; id -u > owner
    [ $step != one ] || { sleep 600 >/dev/null 2>&1 & echo $! > /tmp/pid; }
    kill -0 $(cat /tmp/pid) || rm $step`
  const agents = { a: { harness: 'command', command: ['sh', '-c', script] }, oracle: { harness: 'oracle' } }
  const { project, records, results } = await run(
    stepsTask('tasks/t', settings, files),
    agents,
    { isolation: SANDBOX, internet: false },
    env,
  )
  expect(results).toEqual({ 't a': [1, 1, 1, 1], 't oracle': [1, 1, 1, 1] })
  const read = (name) => project.trialFile(records['t a'], name)
  expect([read('steps/one/artifacts/app/owner'), read('output/owner')]).toEqual(['1000\n', '0\n'])
  expect(records['t a'].artefacts.map(({ path }) => path)).not.toContain('logs/stderr.log')
})
