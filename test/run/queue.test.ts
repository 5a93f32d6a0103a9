// Real workers, a real Redis and a real S3-compatible store. Models are scripted.
import { mkdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, expect, test } from 'vitest'
import { trialFolder } from '../../src/evidence/trial-id.ts'
import { askRun } from '../../src/run/control.ts'
import { processesWith, uniqueSeconds } from '../environments/boxes.ts'
import { CALL, caller, PRICES } from '../gate/fixture.ts'
import { fail, provider, reply } from '../gateway/provider.ts'
import { chatModel } from '../replay/fixture.ts'
import { needsImages, TINY } from '../support/images.ts'
import { needs } from '../support/needs.ts'
import {
  answerTask,
  createProject,
  type Files,
  filesBelow,
  type Project,
  repository,
  SAME_USER,
  shellAgent,
} from '../support/project.ts'
import { callModel } from '../support/trials.ts'
import { gitRepository } from '../workspaces/support.ts'
import { CLUSTER_TOOLS, eventually, ledgerOf, startCluster } from './cluster.ts'

const env = { KEY: 'worker-key-0123456789', OPENAI_API_KEY: 'worker-key-9876543210' }
const OUT = ['--out', 'run']

function benchmark(agent: string, suite = {}): Files {
  const agents = { a: { harness: 'command', command: ['bash', '../agent.sh'], secrets: ['KEY'] } }
  return {
    ...answerTask('tasks/one'),
    ...answerTask('tasks/two'),
    'agent.sh': agent,
    'aec.config.json': { prices: PRICES },
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents,
      retries: 0,
      ...suite,
    },
  }
}

/** Files through which a test and its agents tell each other how far they are. */
function signals() {
  const { path, read, write, exists } = createProject()
  return {
    mark: (name) => `echo >> ${path(name)}`,
    waitFor: (name) => `until [ -e ${path(name)} ]; do sleep 0.05; done`,
    isFirst: `mkdir ${path('first')}`,
    count: (name) => (exists(name) ? read(name).length : 0),
    give: (name) => write({ [name]: '' }),
  }
}

const endsOf = (project: Project, run = 'run') =>
  project.records(run).map(({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward)

beforeEach(({ skip }) => needs(skip, ...CLUSTER_TOOLS))

test('workers that cannot see the run give the records and files of a local run', async () => {
  const model = await chatModel((body) => (body.model === 'judge' ? '{"reason":"So.","score":1}' : 'yes'))
  const on = (name) => ({ model: `openai/${name}`, base_url: `${model.url}/v1` })
  const elsewhere = createProject()
  const commit = gitRepository(elsewhere, 'repo').commit('Begin', { 'notes.txt': 'old\n' })
  const rows = { dataset: [{ id: 'a' }, { id: 'b' }], id: '{{id}}', instruction: 'Say {{id}}' }
  const script = 'echo "$KEY" >&2; echo 42 > output.md; mkdir -p d/empty; echo é > d/ü; chmod +x d/ü; ln -s d/ü link'
  const files = {
    ...answerTask(),
    'rubric.md': 'It must agree.',
    'aec.config.json': {
      prices: { ...PRICES, 'openai/judge': { input: 100, output: 100 } },
      providers: { openai: { concurrency: 2 } },
    },
    'suites/package.yaml': {
      tasks: ['../tasks'],
      repetitions: 3,
      agents: { a: shellAgent(script, { secrets: ['KEY'] }) },
    },
    'suites/talk.yaml': {
      tasks: [
        {
          ...rows,
          user: { ...on('gpt-5.5'), persona: 'Curt.', max_turns: 2 },
          scorers: { fair: { judge: '../rubric.md', ...on('judge') } },
        },
      ],
      agents: { bare: { harness: 'model', ...on('gpt-5.5') } },
      budget: { cost_usd: 100 },
    },
    'suites/repo.yaml': {
      tasks: [
        {
          ...rows,
          workspace: { repo: `file://${elsewhere.path('repo')}`, ref: commit },
          services: { redis: { command: 'redis-server >/dev/null', ready: 'redis-cli set n 0' } },
          scorers: { ok: { command: 'grep -q new notes.txt && [ "$(redis-cli get n)" = 1 ]' } },
        },
      ],
      agents: { a: shellAgent('echo new >> notes.txt; redis-cli incr n') },
    },
  }
  const project = createProject(files)
  const own = (name) => ({ ...env, AEC_CACHE_DIR: elsewhere.path(name) })
  const { redis, store, startWorker, run } = await startCluster(project)
  const local = project.aec(['run', '--out', 'local'], own('local'))
  const workers = await Promise.all(['one', 'two'].map((name) => startWorker(files, { env: own(name) })))
  expect((await local).exitCode, (await local).all).toBe(0)
  model.calls.length = 0
  const monitor = redis.cli('monitor')
  const { exitCode, all } = await run(OUT, { AEC_CACHE_DIR: elsewhere.path('scheduler') })
  expect(exitCode, all).toBe(0)

  // Times and ids differ in any two runs, and so do the files that hold them.
  const steady = (name) =>
    project.records(name).map(({ run_id, timing, sessions, artefacts, evaluation, ...record }) => ({
      ...record,
      // Whichever trial asks for a control first pays for its judge.
      evaluation: { ...evaluation, usage: undefined },
      sessions: sessions.length,
      artefacts: artefacts.map((artefact) => (artefact.path.startsWith('output/') ? artefact : artefact.path)),
    }))
  expect(steady('run')).toEqual(steady('local'))
  expect(endsOf(project)).toEqual(Array(7).fill(1))
  const namesIn = (name) => filesBelow(project.path(name, 'trials')).map((file) => file.split('/trials/')[1])
  expect(namesIn('run')).toEqual(namesIn('local'))
  const [first] = project.records('run')
  const [here, there] = ['local', 'run'].map((name) => join(trialFolder(project.path(name), first.trial_id), 'output'))
  expect([readlinkSync(`${there}/link`), statSync(`${there}/d/ü`).mode]).toEqual(['d/ü', statSync(`${here}/d/ü`).mode])
  expect(project.trialFile(first, 'logs/stderr.log', 'run')).toBe('[REDACTED]\n')
  const billed = model.calls.reduce((sum, { body }) => sum + (body.model === 'judge' ? 0.001 : 0.0035), 0)
  expect(ledgerOf(project, 'run')).toBeCloseTo(billed, 9)
  expect(project.read('run/spend.tsv')).toMatch(/^(\ntalk\t[\d.e-]+\tbare\/open\t(agent|evaluation)\t\S+)+$/)
  const spentIn = (name) => project.json(`${name}/summary.json`).suites.at(-1).spent
  expect(spentIn('run').usd - spentIn('run').evaluation_usd).toBeCloseTo(
    spentIn('local').usd - spentIn('local').evaluation_usd,
    9,
  )
  for (const { output } of workers) expect(output()).toMatch(/: 1$/m)
  await expect.poll(store.keys, eventually).toEqual([])
  await redis.stop()
  const traffic = (await monitor).stdout
  expect(traffic).toContain('package/answer/a/open/1')
  expect(traffic).not.toMatch(/worker-key|store-secret|echo 42/)
})

test('a baseline is recorded on workers, and replayed there for nothing', async () => {
  const model = await chatModel(() => 'yes')
  const dataset = Array.from({ length: 6 }, (_, id) => ({ id }))
  const files = {
    'suites/s.yaml': {
      tasks: [{ dataset, id: '{{id}}', instruction: 'Question {{id}}', scorers: { right: { equals: 'yes' } } }],
      agents: { a: { harness: 'model', model: 'openai/gpt-5.5', base_url: `${model.url}/v1` } },
      prices: PRICES,
      repetitions: 2,
      gate: { baseline: 'baselines/s.json', margin: 0.5 },
    },
  }
  const project = createProject(files)
  const { startWorker, run } = await startCluster(project)
  await startWorker(files, { slots: 4, env })
  expect((await run(['--update-baseline'])).all).toContain('12 of 12 trials replayed whole')
  expect(model.calls).toHaveLength(12)
  const { exitCode, all } = await run(OUT)
  expect(exitCode, all).toBe(0)
  expect(project.json('run/summary.json').suites[0].gate).toMatchObject({
    verdict: 'pass',
    replay: { replayed_trials: 12 },
  })
  expect(model.calls).toHaveLength(12)
})

test('workers replay a recording that only the scheduler has, and go on from the calls of one that is lost', async () => {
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
  const [{ startWorker, run }] = await Promise.all([startCluster(project), project.aec(['run', '-u'], env)])
  project.write(suite(0, 2, 3))
  isHanging = true
  const lost = await startWorker(suite(0, 2, 3), { env })
  const running = run(OUT)
  await expect.poll(() => upstream.calls.length, eventually).toBe(4)
  isHanging = false
  lost.process.kill()
  await startWorker(suite(0, 2, 3), { env })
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

test('neither a call nor finished work is paid for twice, and a stopped worker hands over at once', async () => {
  const [upstream, { mark, waitFor, count, give }] = [await provider(), signals()]
  const [first, second] = [callModel({ user: '1' }), callModel({ user: '2' })]
  const script = `${mark('agents')}; ${first}; ${mark('called')}; ${waitFor('go')}; ${second}; echo 42`
  const files = {
    ...benchmark('', { tasks: [{ path: '../tasks/one', check: false }], agents: { a: caller(upstream, script) } }),
    'tasks/one/tests/test.sh': `${mark('scoring')}; ${waitFor('score')}\n${answerTask('t')['t/tests/test.sh']}`,
  }
  const project = createProject(files)
  const { redis, store, startWorker, run } = await startCluster(project)
  const stopped = await startWorker(files, { env })
  const running = run(OUT)
  await expect.poll(() => count('called'), eventually).toBe(1)
  const killed = await startWorker(files, { env })
  stopped.process.kill('SIGTERM')
  expect(await stopped.process).toMatchObject({ exitCode: 143, stdout: expect.stringContaining('given up') })
  give('go')
  await expect.poll(() => count('scoring'), eventually).toBe(1)
  killed.process.kill('SIGKILL')
  await killed.process
  // The lease's end is brought forward, which saves 10 s.
  await redis.cli('del', (await redis.cli('keys', '*:lock')).stdout)
  give('score')
  await startWorker(files, { env })
  expect((await running).exitCode).toBe(0)
  expect(project.records('run')).toMatchObject([
    { evaluation: { reward: 1 }, usage: { model_calls: 2, replayed_calls: 1 } },
  ])
  expect([count('agents'), count('scoring'), upstream.calls.length]).toEqual([2, 2, 2])
  expect(ledgerOf(project, 'run')).toBeCloseTo(0.2)
  expect(await store.keys()).toEqual([])
})

test('running trials outlast a Redis that restarts empty and then stays down, within their budget', async () => {
  const [upstream, { mark, waitFor, count, give }] = [await provider(), signals()]
  const script = `${mark('agents')}; ${CALL}; ${waitFor('restarted')}; ${CALL}; ${mark('twice')}; ${waitFor('down')}; ${CALL} && echo 42`
  const files = benchmark('', { agents: { a: caller(upstream, script) }, budget: { cost_usd: 0.7 } })
  const project = createProject(files)
  const { redis, store, startWorker, run } = await startCluster(project)
  const worker = await startWorker(files, { env })
  const running = run(OUT)
  await expect.poll(() => ledgerOf(project, 'run'), eventually).toBeCloseTo(0.2)
  await redis.restart()
  give('restarted')
  await expect.poll(() => count('twice') === 2 && ledgerOf(project, 'run'), eventually).toBeCloseTo(0.4)
  await redis.stop()
  await store.restart()
  give('down')
  expect((await running).exitCode).toBe(0)
  expect([endsOf(project), count('agents'), upstream.calls.length]).toEqual([[1, 1], 2, 6])
  expect(ledgerOf(project, 'run')).toBeCloseTo(0.6)
  worker.process.kill('SIGTERM')
  expect(await worker.process).toMatchObject({ exitCode: 143, stderr: '' })
})

test('a budget is overshot only by calls in flight, over an outage and a killed scheduler', async () => {
  const [upstream, { mark, waitFor, count, give }] = [await provider(), signals()]
  const script = `${CALL}; ${mark('called')}; ${waitFor('go')}; while ${CALL}; do :; done`
  const files = benchmark('', { agents: { a: caller(upstream, script) }, repetitions: 3, budget: { cost_usd: 2 } })
  const project = createProject(files)
  const { redis, startWorker, run } = await startCluster(project)
  const workers = await Promise.all([1, 2].map(() => startWorker(files, { env })))
  const killed = run(OUT)
  await expect.poll(() => count('called') === 4 && ledgerOf(project, 'run'), eventually).toBeCloseTo(0.4)
  await redis.stop()
  give('go')
  // Each trial uses up its share, and waits.
  await expect.poll(() => upstream.calls.length, eventually).toBeGreaterThanOrEqual(20)
  await redis.start()
  await expect.poll(() => workers.map(({ output }) => output()).join(), eventually).toContain(': budget')
  killed.kill('SIGKILL')
  await killed
  await run([...OUT, '--resume'])
  expect(endsOf(project)).toEqual(Array(6).fill('budget'))
  expect(upstream.calls.length).toBeLessThanOrEqual(20 + 4)
  expect(ledgerOf(project, 'run')).toBeCloseTo(upstream.calls.length / 10)
})

test('a trial on a worker is watched, sent a message and cancelled, and Ctrl-C ends the rest', async () => {
  const seconds = uniqueSeconds()
  const fake = [process.execPath, join(repository, 'test/support/fake-acp-agent.mjs'), 'listens', '/nowhere']
  const sleeper = shellAgent(`sleep ${seconds}; true`)
  const agents = { dropped: sleeper, left: sleeper, steered: { harness: 'acp', command: fake } }
  const files = benchmark('', { tasks: ['../tasks/one'], agents })
  const project = createProject(files)
  const { startWorker, run } = await startCluster(project)
  await startWorker(files, { slots: 3 })
  const running = run(OUT)
  const ask = (request) => askRun(project.path('run'), request)
  const [steered, dropped] = ['s/one/steered/open/1', 's/one/dropped/open/1']
  const watch = async () => {
    const { state } = (await ask({ kind: 'status' })).status.running.find(({ id }) => id === steered)
    return [state.listening, state.usage.cost_usd, project.trialFile({ trial_id: steered }, 'trajectory.jsonl', 'run')]
  }
  await expect.poll(watch, { ...eventually, interval: 200 }).toEqual([true, 0.25, expect.stringContaining('ponder')])
  await expect.poll(() => processesWith(`sleep\0${seconds}`), eventually).toHaveLength(2)
  const message = { kind: 'message', text: 'Say 42', interrupt: true }
  expect((await ask({ ...message, trial: dropped })).refusal).toContain('no ACP session')
  expect((await ask({ ...message, trial: steered })).refusal).toBe(null)
  expect((await ask({ kind: 'cancel', trial: dropped })).refusal).toBe(null)
  await expect.poll(() => project.stored('run'), eventually).toHaveLength(2)
  running.kill('SIGINT')
  expect((await running).exitCode).toBe(130)
  expect(processesWith(`sleep\0${seconds}`)).toEqual([])
  const records = project.records('run')
  expect(endsOf(project)).toEqual(['cancelled', 'cancelled', 1])
  expect(records.map(({ isolation }) => isolation.intervened)).toEqual([true, false, true])
  const controls = (record) => project.trajectory(record, 'run').flatMap(({ control }) => control ?? [])
  expect(records.map(controls)).toEqual([['human_cancel'], [], ['human_message']])
})

test('of two free workers, the one that has the image gets the trial', async ({ skip }) => {
  const images = await needsImages(skip)
  const files = {
    ...answerTask('tasks/one', { 'environment/Dockerfile': `FROM ${TINY}\nWORKDIR /workspace\n` }),
    'suites/s.yaml': {
      tasks: [{ path: '../tasks', environment: 'image' }],
      internet: false,
      agents: { a: { harness: 'oracle' } },
      repetitions: 3,
    },
  }
  const project = createProject(files)
  const { startWorker, run } = await startCluster(project)
  const without = await startWorker(files, { env: { ...images, AEC_CACHE_DIR: createProject().path('cache') } })
  const building = await project.aec(['run'], images)
  expect(building.exitCode, building.all).toBe(0)
  const having = await startWorker(files, { env: images })
  const { exitCode, all } = await run([...OUT, '--concurrency', '1'], images)
  expect(exitCode, all).toBe(0)
  expect([having, without].map(({ output }) => output().match(/: 1$/gm)?.length)).toEqual([3, undefined])
})

test('with a shared folder and no store: refusals, Vitest, and a changed verifier', async () => {
  const files = benchmark('echo 42')
  const project = createProject(files)
  const { settings, startWorker, run } = await startCluster(project, { sharedFolder: true })
  await Promise.all([
    startWorker({ ...files, 'agent.sh': 'echo 41' }, { env }),
    startWorker({ ...files, 'aec.config.json': {} }, { env }),
    startWorker(files, { env, isApart: true }),
  ])
  const refused = await run(OUT)
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/a worker refused s\/.*another digest/) })
  for (const reason of ['another digest', 'other prices', 'cannot see'])
    expect(project.records('run')[0].evaluation.invalid_reason.message).toMatch(
      new RegExp(`every worker refused.*${reason}`),
    )
  const worker = await startWorker(files, { env })
  const vitest = await project.vitest(['run', '--project', 'aec'], { ...settings, AEC_OUT: 'run', AEC_RESUME: '1' })
  expect([vitest.exitCode, endsOf(project)]).toEqual([0, [1, 1]])

  const changed = {
    'tasks/one/tests/test.sh': 'grep -q 42 /workspace/output.md && echo 0.25 > /logs/verifier/reward.txt',
  }
  for (const checkout of [project, worker.checkout]) checkout.write(changed)
  const [{ timing }] = project.records('run')
  await run([...OUT, '--resume'])
  expect(project.records('run')[0]).toMatchObject({
    evaluation: { reward: 0.25 },
    timing: { started_at: timing.started_at },
  })
  expect(project.exists('run/.queue')).toBe(false)
})

test('what a worker spends after its scheduler is killed counts on resume, and is not paid for again', async () => {
  const [upstream, { mark, waitFor, count, give }] = [await provider(), signals()]
  const [first, second] = [callModel({ user: '1' }), callModel({ user: '2' })]
  const script = `${first}; ${waitFor('go')}; ${second}; ${mark('called')}; ${waitFor('end')}; echo 42`
  const files = benchmark('', { tasks: ['../tasks/one'], agents: { a: caller(upstream, script) } })
  const project = createProject(files)
  const { startWorker, run } = await startCluster(project, { sharedFolder: true })
  await startWorker(files, { env })
  const killed = run(OUT)
  await expect.poll(() => ledgerOf(project, 'run'), eventually).toBeCloseTo(0.1)
  killed.kill('SIGKILL')
  await killed
  give('go')
  const stored = () => filesBelow(project.path('run/.queue')).map((file) => readFileSync(file, 'utf8'))
  await expect.poll(() => stored().join(), eventually).toContain('"number":2')
  const resumed = run([...OUT, '--resume'])
  await expect.poll(() => count('called'), eventually).toBe(2)
  give('end')
  expect([(await resumed).exitCode, endsOf(project), upstream.calls.length]).toEqual([0, [1], 2])
  expect(ledgerOf(project, 'run')).toBeCloseTo(0.2)
})

test('a 429 on one worker holds back the others, and a named folder serves as the store', async () => {
  const { isFirst, waitFor, give } = signals()
  const upstream = await provider((call, response) =>
    call.index === 0 ? fail(response, 429, undefined, { 'retry-after': '2' }) : reply(call, response),
  )
  const files = benchmark('', { agents: { a: caller(upstream, `${isFirst} || ${waitFor('go')}; ${CALL}`) } })
  const project = createProject(files)
  const AEC_STORE = createProject().path('store')
  mkdirSync(AEC_STORE)
  const { redis, startWorker, run } = await startCluster(project, { sharedFolder: true })
  let heard = ''
  redis.cli('psubscribe', '*:holds').stdout.on('data', (chunk) => (heard += chunk))
  await expect.poll(() => heard, eventually).toContain('psubscribe')
  await Promise.all([1, 2].map(() => startWorker(files, { slots: 1, env: { ...env, AEC_STORE }, isApart: true })))
  const running = run([], { AEC_STORE })
  await expect.poll(() => heard, eventually).toContain('pmessage')
  give('go')
  await running
  const [first, ...later] = upstream.calls
  expect(later.map(({ at }) => at - first.at > 1900)).toEqual([true, true])
  expect(filesBelow(AEC_STORE)).toEqual([])
})

test('a queue or a store that cannot be used is an error before any trial, and an idle worker ends', async () => {
  const project = createProject(benchmark('echo 42'))
  const { redis, store, settings, run } = await startCluster(project)
  const faults = [
    [{ AEC_QUEUE: `${redis.url}#a:b` }, 'cannot hold a colon'],
    [{ AEC_STORE: 's3://parcels' }, 'must be a folder, or a URL such as https://'],
    [{ AEC_STORE: store.url.replace('parcels', 'other') }, 'HTTP 404 NoSuchBucket'],
    [{ AWS_SECRET_ACCESS_KEY: 'another' }, 'HTTP 403 SignatureDoesNotMatch'],
    [{ AWS_ACCESS_KEY_ID: '' }, 'needs its key in AWS_ACCESS_KEY_ID'],
  ]
  const work = (more) => project.aec(['worker', '--idle', '1'], { ...settings, ...more })
  const [idle, ...failed] = await Promise.all([{}, ...faults.map(([more]) => more)].map(work))
  expect(idle).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('no trial for 1 s') })
  expect(failed).toMatchObject(faults.map(([, text]) => ({ exitCode: 2, stderr: expect.stringContaining(text) })))
  await redis.stop()
  expect(await run()).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('cannot reach the queue at 127.0.0.1'),
  })
})
