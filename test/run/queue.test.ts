import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { execa } from 'execa'
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { processesWith, uniqueSeconds } from '../environments/boxes.ts'
import { CALL, caller, PRICES } from '../gate/fixture.ts'
import { fail, provider, reply } from '../gateway/provider.ts'
import { needs } from '../support/needs.ts'
import {
  answerTask,
  createProject,
  type Files,
  filesBelow,
  type Project,
  repository,
  SAME_USER,
} from '../support/project.ts'
import { callModel } from '../support/trials.ts'

const eventually = { timeout: 30_000, interval: 20 }
const KEY = { KEY: 'worker-key-0123456789', OPENAI_API_KEY: 'worker-key-9876543210' }

/** A Redis of the test's own, which keeps nothing over a restart. */
async function startRedis() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as { port: number }
  await once(probe.close(), 'close')
  const cli = (...args: string[]) => execa('redis-cli', ['-p', String(port), ...args], { reject: false })
  const launch = () =>
    execa('redis-server', ['--port', String(port), '--bind', '127.0.0.1', '--save', ''], { reject: false })
  let server = launch()
  const ready = () => expect.poll(async () => (await cli('ping')).stdout, eventually).toBe('PONG')
  onTestFinished(() => void server.kill('SIGKILL'))
  await ready()
  const restart = async () => {
    server.kill('SIGKILL')
    await server
    server = launch()
    await ready()
  }
  return { url: `redis://127.0.0.1:${port}`, restart, cli }
}

/** Each worker has a checkout of its own. */
async function startWorker(url: string, files: Files, slots = 2) {
  const checkout = createProject(files)
  const process = checkout.aec(['worker', '--queue', url, '--concurrency', String(slots)], KEY)
  onTestFinished(() => void process.kill('SIGKILL'))
  let output = ''
  process.stdout.on('data', (chunk) => (output += chunk))
  await expect.poll(() => output, eventually).toContain('is ready')
  return { process, checkout, output: () => output }
}

function benchmark(agent: string, suite = {}): Files {
  const agents = { a: { harness: 'command', command: ['bash', '../agent.sh'], secrets: ['KEY'] } }
  return {
    ...answerTask('tasks/one'),
    ...answerTask('tasks/two'),
    'agent.sh': agent,
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, answer_file: 'output.md', agents, ...suite },
  }
}

const rewards = (project: Project, run = 'run') =>
  project.records(run).map(({ trial_id, evaluation }) => [trial_id, evaluation.reward])

describe('workers', () => {
  beforeEach(({ skip }) => needs(skip, 'redis-server', 'redis-cli'))

  test('workers replay a recording that only the scheduler has, and go on from the calls of one that is lost', async () => {
    const redis = await startRedis()
    let isHanging = false
    const upstream = await provider((call, response) =>
      isHanging && call.body.n === 3 ? undefined : reply(call, response),
    )
    const suite = (...calls: number[]) => ({
      ...answerTask(),
      'suites/s.yaml': {
        tasks: ['../tasks'],
        isolation: SAME_USER,
        agents: { a: caller(upstream, `${calls.map((n) => callModel({ n })).join(' && ')} && echo 42 > output.md`) },
        gate: { baseline: 'baseline.json' },
      },
    })
    const project = createProject(suite(0, 1))
    await project.aec(['run', '-u'], KEY)
    project.write(suite(0, 2, 3))
    isHanging = true
    const lost = await startWorker(redis.url, suite(0, 2, 3))
    const running = project.aec(['run', '--queue', redis.url, '--out', 'run'])
    await expect.poll(() => upstream.calls.length, eventually).toBe(4)
    isHanging = false
    lost.process.kill()
    await startWorker(redis.url, suite(0, 2, 3))
    await running
    expect(upstream.calls.map(({ body }) => body.n)).toEqual([0, 1, 2, 3, 3])
    expect(project.records('run')).toMatchObject([
      {
        evaluation: { reward: 1 },
        replay: { baseline_calls: 1, resumed_calls: 1, difference: { where: 'the parameter "n"' } },
      },
    ])
    expect(project.json('run/summary.json').suites[0].gate.replay.free_pass).toMatchObject({ missed: 1 })
  })

  test('with a worker killed and Redis restarted, each trial has one record, and the verdict is a local run’s', async () => {
    const redis = await startRedis()
    const project = createProject({ launches: '' })
    const gate = { baseline: 'baseline.json', early_stop: false }
    const files = benchmark(`echo >> ${project.path('launches')}; echo "$KEY" >&2; sleep 0.3; echo 42`, {
      repetitions: 15,
      retries: 0,
      gate,
    })
    project.write(files)
    await project.aec(['run', '--update-baseline', '--concurrency', '30'], KEY)
    const starting = Promise.all([1, 2, 3].map(() => startWorker(redis.url, files)))
    await project.aec(['run', '--out', 'local', '--concurrency', '30'], KEY)
    const workers = await starting
    project.write({ launches: '' })
    const monitor = redis.cli('monitor')

    // The scheduler has no key.
    const running = project.aec(['run', '--queue', redis.url, '--out', 'run'])
    await expect.poll(() => project.read('launches').length, eventually).toBeGreaterThanOrEqual(6)
    workers[0].process.kill('SIGKILL')
    await expect.poll(() => project.read('launches').length, eventually).toBeGreaterThanOrEqual(12)
    await redis.restart()
    expect((await running).exitCode).toBe(0)

    expect(rewards(project)).toEqual(rewards(project, 'local'))
    expect(project.stored('run')).toHaveLength(30)
    expect(project.read('launches').length).toBeLessThanOrEqual(32)
    expect(project.json('run/summary.json').suites[0].gate).toEqual(project.json('local/summary.json').suites[0].gate)
    expect(project.trialFile(project.records('run')[0], 'logs/stderr.log', 'run')).toBe('[REDACTED]\n')
    expect(project.exists('run/.queue')).toBe(false)
    const traffic = (await monitor).stdout
    expect(traffic).toContain('s/one/a/open/1')
    expect(traffic).not.toMatch(/worker-key|echo 42/)
  })

  test('a worker whose checkout differs refuses, and one that matches takes over, under Vitest too', async () => {
    const redis = await startRedis()
    const files = benchmark('echo 42', { retries: 0 })
    const project = createProject(files)
    await startWorker(redis.url, { ...files, 'agent.sh': 'echo 41' })
    const refused = await project.aec(['run', '--queue', redis.url, '--out', 'run'])
    expect(refused).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/every worker refused the trial: .*another digest/),
      stderr: expect.stringMatching(/a worker refused s\/.*another digest/),
    })
    const worker = await startWorker(redis.url, files)
    expect(
      (await project.vitest(['run', '--project', 'aec'], { AEC_QUEUE: redis.url, AEC_OUT: 'run', AEC_RESUME: '1' }))
        .exitCode,
    ).toBe(0)
    expect(rewards(project).map(([, reward]) => reward)).toEqual([1, 1])

    const changed = { 'tasks/one/tests/test.sh': 'echo 0.25 > /logs/verifier/reward.txt' }
    for (const checkout of [project, worker.checkout]) checkout.write(changed)
    const [before] = project.records('run')
    await project.aec(['run', '--queue', redis.url, '--out', 'run', '--resume'])
    expect(project.records('run')[0]).toMatchObject({
      evaluation: { reward: 0.25 },
      timing: { started_at: before.timing.started_at },
    })
  })

  test('the budget holds across workers, and Ctrl-C ends their agents', async () => {
    const redis = await startRedis()
    const seconds = uniqueSeconds()
    const files = {
      ...benchmark(`sleep ${seconds}`),
      'suites/paid.yaml': {
        tasks: ['../tasks'],
        isolation: SAME_USER,
        answer_file: 'output.md',
        repetitions: 10,
        budget: { cost_usd: 3 },
        agents: { own: { harness: '../own.ts' } },
      },
      'own.ts': `export default {
        preflight: async () => ({ command: [], version: null, programs: [], files: [] }),
        async act(agent, session, box, { meter }) {
          meter.report('agent', { model_calls: 1, input_tokens: 1, output_tokens: 1, cache_read_tokens: 0, cache_write_tokens: 0, cost_usd: 1 })
          return { finalText: '42', completion: 'end_turn', providerError: null, exitCode: 0, sessions: [] }
        } }`,
    }
    const project = createProject(files)
    await Promise.all([1, 2].map(() => startWorker(redis.url, files, 1)))
    await project.aec(['run', 'paid', '--queue', redis.url])
    const codes = project.records().map(({ evaluation }) => evaluation.invalid_reason?.code)
    expect([3, 4]).toContain(codes.filter((code) => code !== 'budget').length)

    const running = project.aec(['run', 's', '--queue', redis.url])
    await expect.poll(() => processesWith(`sleep\0${seconds}`), eventually).toHaveLength(2)
    running.kill('SIGINT')
    expect((await running).exitCode).toBe(130)
    expect(processesWith(`sleep\0${seconds}`)).toEqual([])
    expect(project.records().map(({ evaluation }) => evaluation.invalid_reason?.code)).toEqual([
      'cancelled',
      'cancelled',
    ])
  })

  test('a stopped worker hands its trial over at once, and both sides end while Redis is down', async () => {
    const redis = await startRedis()
    const project = createProject({ launches: '' })
    const [launches, go] = [project.path('launches'), project.path('go')]
    const files = benchmark(`echo >> ${launches}; until [ -e ${go} ]; do sleep 0.05; done; echo 42`, { retries: 0 })
    project.write(files)
    const [first, second] = await Promise.all([startWorker(redis.url, files), startWorker(redis.url, files)])
    second.process.kill('SIGSTOP')
    const running = project.aec(['run', '--queue', redis.url, '--out', 'run'])
    await expect.poll(() => project.read('launches').length, eventually).toBe(2)
    second.process.kill('SIGCONT')
    // The scheduler is held, so that the worker's own word can be read before it is taken.
    running.kill('SIGSTOP')
    onTestFinished(() => void running.kill('SIGKILL'))
    first.process.kill('SIGTERM')
    await first.process
    const results = filesBelow(project.path('run/.queue')).filter((file) => file.endsWith('/result.json'))
    expect(results.map((file) => JSON.parse(readFileSync(file, 'utf8')))).toEqual(Array(2).fill({ lost: true }))
    running.kill('SIGCONT')
    await expect.poll(() => project.read('launches').length, eventually).toBe(4)
    await redis.cli('shutdown')
    project.write({ go: '' })
    expect((await running).exitCode).toBe(0)
    expect(project.records('run').map(({ attempt, evaluation }) => [attempt, evaluation.reward])).toEqual(
      Array(2).fill([1, 1]),
    )
    second.process.kill('SIGTERM')
    expect(await second.process).toMatchObject({ exitCode: 143, stderr: '' })
  })

  test('what workers spend after their scheduler is killed counts when it is resumed', async () => {
    const [redis, upstream] = await Promise.all([startRedis(), provider()])
    const project = createProject()
    const script = `${CALL}; until [ -e ${project.path('go')} ]; do sleep 0.05; done; ${CALL}; ${CALL}; ${CALL}; echo 42`
    const suite = { agents: { a: caller(upstream, script) }, budget: { cost_usd: 0.3 }, retries: 0 }
    const files = { ...benchmark('', suite), 'aec.config.json': { prices: PRICES } }
    project.write(files)
    const worker = await startWorker(redis.url, files, 1)
    const run = () => project.aec(['run', '--queue', redis.url, '--out', 'run', '--resume'])
    const killed = run()
    await expect.poll(() => project.exists('run/spend.tsv'), eventually).toBe(true)
    killed.kill('SIGKILL')
    await killed
    project.write({ go: '' })
    await expect.poll(worker.output, eventually).toMatch(/open\/1: budget/)
    await run()
    expect(upstream.calls).toHaveLength(3)
    expect(
      project
        .read('run/spend.tsv')
        .match(/(?<=\t)[\d.]+(?=\t)/g)
        .reduce((sum, cost) => sum + Number(cost), 0),
    ).toBeCloseTo(0.3)

    // Without the prices, the worker would count its calls at another rate.
    worker.checkout.write({ 'aec.config.json': {} })
    expect((await project.aec(['run', '--queue', redis.url])).stdout).toMatch(/refused the trial: .*prices/)
  })

  test('a 429 on one worker holds back the others', async () => {
    const redis = await startRedis()
    const project = createProject()
    const upstream = await provider((call, response) =>
      call.index === 0 ? fail(response, 429, undefined, { 'retry-after': '2' }) : reply(call, response),
    )
    let heard = ''
    redis.cli('psubscribe', '*:holds').stdout.on('data', (chunk) => (heard += chunk))
    await expect.poll(() => heard, eventually).toContain('psubscribe')
    const script = `mkdir ${project.path('first')} || until [ -e ${project.path('go')} ]; do sleep 0.05; done; ${CALL}`
    const files = benchmark('', { agents: { a: caller(upstream, script) } })
    project.write(files)
    await Promise.all([1, 2].map(() => startWorker(redis.url, files, 1)))
    const running = project.aec(['run', '--queue', redis.url])
    await expect.poll(() => heard, eventually).toContain('pmessage')
    project.write({ go: '' })
    await running
    const [first, ...later] = upstream.calls
    expect(later.map(({ at }) => at - first.at > 1900)).toEqual([true, true])
  })

  test('a worker that cannot see the run says so to its scheduler', async ({ skip }) => {
    needs(skip, 'bwrap')
    const redis = await startRedis()
    const project = createProject({ ...benchmark('echo 42', { retries: 0 }), 'runs/.keep': '' })
    const hidden = ['--die-with-parent', '--dev-bind', '/', '/', '--tmpfs', project.path('runs')]
    const command = [process.execPath, `${repository}/dist/src/cli/main.js`, 'worker', redis.url]
    const worker = execa('bwrap', [...hidden, ...command], { cwd: project.root, env: KEY, reject: false })
    onTestFinished(() => void worker.kill('SIGKILL'))
    expect(await project.aec(['run', '--queue', redis.url, '--out', 'runs/one'])).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/every worker refused the trial: .*cannot see/),
    })
  })

  test('a queue that does not answer is an error before any trial', async () => {
    const { url, cli } = await startRedis()
    const project = createProject(benchmark('echo 42'))
    expect(await project.aec(['worker', `${url}#a:b`])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('colon'),
    })
    await cli('shutdown')
    const result = await project.aec(['run', '--queue', url])
    expect(result).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('cannot reach the queue at 127.0.0.1'),
    })
  })
})
