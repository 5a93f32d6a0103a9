// A host that does not keep up, through the real command.
import { execFileSync } from 'node:child_process'
import { readdirSync, renameSync, rmSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { basename } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { provider, reply } from '../gateway/provider.ts'
import { descendantsOf, LOOP, pause, startStrangers, work } from '../support/host.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, repository, SAME_USER, shellAgent } from '../support/project.ts'
import { callModel } from '../support/trials.ts'

const ANSWER = 'echo 42 > output.md'
const VERIFY = answerTask('t')['t/tests/test.sh']
const ENV = { OPENAI_COMPATIBLE_API_KEY: 'made-up-key-0123456789' }
const isLinux = process.platform === 'linux'

function projectOf(scripts, { suite = {}, task = {}, upstream = null, mounts = [] } = {}) {
  const model = upstream && {
    model: 'openai-compatible/gpt-5.5',
    base_url: `${upstream.url}/v1`,
    mounts: [`${repository}/test/support`, ...mounts],
  }
  const agents = Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, shellAgent(script, model)]))
  return createProject({
    ...answerTask('tasks/answer', task),
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, retries: 0, agents, ...suite },
  })
}

const byAgent = (project) => Object.fromEntries(project.records().map((record) => [record.agent.name, record]))
const outcomes = (project) =>
  Object.fromEntries(
    project.records().map(({ agent, evaluation, outcome }) => {
      const result = evaluation.invalid_reason?.message ?? evaluation.reward
      return [agent.name, outcome.host_truncation ? `${result} at ${outcome.host_truncation}` : result]
    }),
  )

/** A provider that answers only once it is let go. */
async function heldProvider() {
  let letGo = () => {}
  const released = new Promise((resolve) => {
    letGo = resolve
  })
  const upstream = await provider((call, response) => released.then(() => reply(call, response)))
  return { ...upstream, letGo }
}

describe('a paused runner', () => {
  test.for(['alone', 'tree'])('costs an agent no time, and spares none that sleeps on (%s)', async (whom) => {
    const upstream = await heldProvider()
    const scripts = { right: `${callModel()} && ${ANSWER}`, asleep: `${callModel()}; sleep 600` }
    const project = projectOf(scripts, { upstream, suite: { limits: { time: '3s' } } })
    const run = project.aec(['run'], ENV)
    await expect.poll(() => upstream.calls).toHaveLength(2)
    await pause(run.pid, whom, 3500)
    upstream.letGo()
    await run
    // The sleeper's call was not silent for over half of its time either.
    expect(outcomes(project)).toEqual({ right: 1, asleep: '0 at time' })
    const { timing } = byAgent(project).right
    expect(timing.agent_seconds_given_back).toBeGreaterThan(3)
    expect(timing.agent_seconds).toBeLessThan(3)
  })

  test('costs a verifier no time, and one that met a timeout of its own runs again', async () => {
    const marks = createProject()
    const once = `touch ${marks.root}/$name; until [ -e ${marks.root}/go ]; do sleep 0.05; done`
    const task = {
      'task.toml': '[verifier]\ntimeout_sec = 3\n',
      'tests/test.sh': `name=$(cat /workspace/name) && { ${once}; }\n[ "$name" = impatient ] && ((SECONDS > 2)) && rm /workspace/output.md\n${VERIFY}`,
    }
    const scripts = Object.fromEntries(['patient', 'impatient'].map((name) => [name, `echo ${name} > name; ${ANSWER}`]))
    const project = projectOf(scripts, { task })
    const run = project.aec(['run'])
    await expect.poll(() => Object.keys(scripts).every(marks.exists)).toBe(true)
    await pause(run.pid, 'tree', 4000)
    marks.write({ go: '' })
    await run
    expect(outcomes(project)).toEqual({ patient: 1, impatient: 1 })
    const runsOf = ({ trial_id }) =>
      readdirSync(project.path('.aec/runs/latest/trials', trial_id, 'logs')).filter((name) => /^verifier/.test(name))
    const { patient, impatient } = byAgent(project)
    expect([runsOf(patient), runsOf(impatient)]).toEqual([['verifier'], ['verifier', 'verifier-1']])
    expect(patient.timing.verifier_seconds_given_back).toBeGreaterThan(3)
  })

  test.for([SAME_USER, 'sandbox'])(
    'voids a trial whose agent gave up on its call meanwhile (%s)',
    async (isolation, { skip }) => {
      if (isolation === 'sandbox') needs(skip, 'bwrap')
      const upstream = await heldProvider()
      const marks = createProject()
      const untilPaused = `${callModel()} & until [ -e ${marks.root}/paused ]; do sleep 0.05; done; kill $!`
      const scripts = {
        during: untilPaused,
        // This one's last call is made and left while the runner stands still.
        later: `${untilPaused}; timeout 1 ${callModel()} && ${ANSWER}`,
        wrong: callModel(),
      }
      const project = projectOf(scripts, { upstream, suite: { isolation }, mounts: [marks.root] })
      const run = project.aec(['run'], ENV)
      await expect.poll(() => upstream.calls).toHaveLength(3)
      await pause(run.pid, 'alone', async () => {
        marks.write({ paused: '' })
        await sleep(3000)
        upstream.letGo()
        await sleep(200)
      })
      await run
      const voided = 'the runner was paused, and the agent gave up on its model call'
      expect(outcomes(project)).toEqual({ during: voided, later: voided, wrong: 0 })
    },
  )
})

test('a launcher that stands still costs a sandboxed agent no time', async ({ skip }) => {
  needs(skip, 'bwrap')
  const upstream = await heldProvider()
  const suite = { isolation: 'sandbox', limits: { time: '2s' } }
  const project = projectOf({ right: `${callModel()} && ${ANSWER}` }, { upstream, suite })
  const run = project.aec(['run'], ENV)
  await expect.poll(() => upstream.calls).toHaveLength(1)
  // The reply has to pass through the launcher.
  await pause(descendantsOf(run.pid)[0], 'alone', () => {
    upstream.letGo()
    return sleep(3000)
  })
  await run
  expect(outcomes(project)).toEqual({ right: 1 })
})

describe.runIf(isLinux)('a crowded processor', () => {
  test.for([SAME_USER, 'sandbox'])('costs no agent and no verifier its time (%s)', async (isolation, { skip }) => {
    if (isolation === 'sandbox') needs(skip, 'bwrap')
    const scripts = {
      steady: `${work(400)}; ${ANSWER}`,
      // Its work is in processes that end too soon to be seen.
      forking: `for i in $(seq 50); do (${work(3)}); done; ${ANSWER}`,
      threaded: `"${process.execPath}" -e 'new worker_threads.Worker("for (let u; u = process.cpuUsage(), u.user + u.system < 4e5;);", { eval: true })'; ${ANSWER}`,
    }
    const task = { 'task.toml': '[verifier]\ntimeout_sec = 0.5\n', 'tests/test.sh': `${work(150)}\n${VERIFY}` }
    const suite = { isolation, limits: { time: '1s' }, tasks: [{ path: '../tasks', check: false }] }
    const project = projectOf(scripts, { task, suite })
    const run = project.aec(['run'])
    await expect.poll(() => project.exists('.aec/runs/latest')).toBe(true)
    startStrangers(4 * availableParallelism(), 60)
    await run
    expect(outcomes(project)).toEqual({ steady: 1, forking: 1, threaded: 1 })
    expect(byAgent(project).steady.timing.agent_seconds_given_back).toBeGreaterThan(0.3)
  })

  test.for([SAME_USER, 'sandbox'])('excuses no trial that is the crowd itself (%s)', async (isolation, { skip }) => {
    if (isolation === 'sandbox') needs(skip, 'bwrap')
    const scripts = {
      loops: LOOP,
      forks: `for i in $(seq 50); do (${LOOP}) & done; wait`,
      orphans: `for i in $(seq 8); do (setsid bash -c '${LOOP}' &); done; ${LOOP}`,
      meek: `exec nice -n 19 bash -c '${LOOP}'`,
      sleeps: 'sleep 600',
      stops: 'kill -STOP $$',
    }
    const project = projectOf(scripts, { suite: { isolation, limits: { time: '0.5s' } } })
    await project.aec(['run', '--concurrency', '6'])
    expect(outcomes(project)).toEqual(Object.fromEntries(Object.keys(scripts).map((name) => [name, '0 at time'])))
  })
})

describe('open files', () => {
  const withLimit = (project, limit, args) =>
    execa(
      'bash',
      ['-c', `ulimit -n ${limit}; exec "$@"`, '-', process.execPath, `${repository}/dist/src/cli/main.js`, ...args],
      { cwd: project.root, env: ENV, reject: false },
    )

  test('a concurrency that they cannot hold is refused, and the one that is offered holds', async ({ skip }) => {
    needs(skip, 'bwrap')
    const upstream = await heldProvider()
    const suite = { isolation: 'sandbox', repetitions: 18 }
    const project = projectOf({ a: `${callModel()} && ${ANSWER}` }, { upstream, suite })
    for (const command of [['run'], ['worker', 'redis://127.0.0.1:1']]) {
      const { exitCode, stderr } = await withLimit(project, 256, [...command, '--concurrency', '19'])
      expect([exitCode, stderr]).toEqual([
        2,
        expect.stringContaining('"ulimit -n 264", or lower the concurrency to 18.'),
      ])
    }
    expect([upstream.calls, project.exists('.aec/runs')]).toEqual([[], false])

    const run = withLimit(project, 256, ['run', '--concurrency', '18'])
    await expect.poll(() => upstream.calls).toHaveLength(18)
    upstream.letGo()
    await run
    expect(project.records().map(({ evaluation }) => evaluation.reward)).toEqual(Array(18).fill(1))
  })

  test.for(['runner', 'launcher'])('a lack of them in the %s voids the trial that it fails', async (whom, { skip }) => {
    needs(skip, 'bwrap', 'prlimit')
    const upstream = await provider()
    const [marks, scratch] = [createProject(), createProject()]
    const step = (name) => `touch ${name}; until [ -e ${marks.root}/${name} ]; do sleep 0.05; done`
    const script = `${callModel()}; ${step('short')}; timeout 1 ${callModel()} && ${ANSWER} || touch unanswered; sleep 1; ${step('plenty')}`
    const project = projectOf(
      {},
      {
        suite: {
          isolation: 'sandbox',
          agents: {
            a: shellAgent(script, {
              model: 'openai-compatible/gpt-5.5',
              base_url: `${upstream.url}/v1`,
              mounts: [`${repository}/test/support`, marks.root],
            }),
          },
        },
      },
    )
    const run = project.aec(['run'], { ...ENV, TMPDIR: scratch.root })
    const said = () => filesBelow(scratch.root).map((file) => basename(file))
    await expect.poll(said).toContain('short')
    const pid = whom === 'runner' ? run.pid : descendantsOf(run.pid)[0]
    const limit = (soft) => execFileSync('prlimit', [`--pid=${pid}`, `--nofile=${soft}:`])
    limit(3)
    marks.write({ short: '' })
    await expect.poll(said).toContain('plenty')
    expect(said()).toContain('unanswered')
    limit(512)
    marks.write({ plenty: '' })
    await run
    expect(project.records()[0].evaluation.invalid_reason).toEqual({
      code: 'host_error',
      message: expect.stringMatching(/ran out of file descriptors|too many open files/),
    })
  })

  test.for([SAME_USER, 'sandbox'])(
    'an agent that tries to use them up keeps its 0 (%s)',
    async (isolation, { skip }) => {
      if (isolation === 'sandbox') needs(skip, 'bwrap')
      const connect = 'for i in $(seq 150); do exec {fd}<>/dev/tcp/$host/$port; done; sleep 1'
      const flood = `IFS=/: read -r _ _ _ host port _ <<<"$OPENAI_BASE_URL"; ${callModel()}; (${connect}) & (${connect}); wait; sleep 0.5`
      const project = projectOf({ flood }, { upstream: await provider(), suite: { isolation } })
      await withLimit(project, 256, ['run'])
      expect(outcomes(project)).toEqual({ flood: 0 })
    },
  )
})

test.for([
  ['removed', (project) => rmSync(project.path('out'), { recursive: true, maxRetries: 5 })],
  ['moved', (project) => renameSync(project.path('out'), project.path('elsewhere'))],
  ['robbed of its trials', (project) => rmSync(project.path('out/trials'), { recursive: true, maxRetries: 5 })],
])('a run whose folder is %s fails, and ends the trials that are spending', async ([, harm]) => {
  const upstream = await provider()
  const script = `while ${callModel()}; do sleep 0.2; done`
  const project = projectOf({ a: script }, { upstream, suite: { repetitions: 20, limits: { time: '1h' } } })
  const run = project.aec(['run', '--out', 'out'], ENV)
  await expect.poll(() => upstream.calls.length).toBeGreaterThan(4)
  harm(project)
  const { exitCode, stderr } = await run
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('its folder was removed or moved while it ran')])
  expect([project.stored('out'), project.exists('out/junit.xml')]).toEqual([[], false])
})
