// A run under every kind of fault at once, here and on workers. The model and the judge are scripted; which calls fail is drawn from a seed.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { provider } from '../gateway/provider.ts'
import { LOOP, pause, startStrangers } from '../support/host.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, repository, SAME_USER, shellAgent } from '../support/project.ts'
import { callModel } from '../support/trials.ts'
import { CLUSTER_TOOLS, eventually, ledgerOf, startCluster } from './cluster.ts'

const seed = Number(process.env.AEC_TEST_SEED ?? 1)
const TRIALS = 200
const LIMIT_MS = 4000
const KEY = { OPENAI_COMPATIBLE_API_KEY: 'made-up-key-0123456789' }
const PRICES = { input: 1000, output: 2000, cache_read: 100 }

const PROVIDER_FAULTS = ['overload', 'fullCache', 'throttle', 'page', 'drop', 'cut', 'hang']
/** What the judge does to each run of the verifier on one piece of work. Later runs are sound. */
const VERIFIER_FAULTS = [
  ['503'],
  ['503', '503'],
  ['drop'],
  ['crash'],
  ['silent'],
  ['hang'],
  ['crash', '503'],
  ['503', 'crash'],
]
const VERIFIER = (port) => `exec 3<>/dev/tcp/127.0.0.1/${port}
id=$(cat /workspace/id)
printf 'POST /%s HTTP/1.0\\r\\nContent-Length: 2\\r\\n\\r\\n{}' "$id" >&3
case "$(cat <&3)" in
  *sound) ;; *crash) kill -9 $$ ;; *silent) exit ;; *hang) sleep 600 ;;
  *) echo 0 > /logs/verifier/reward.txt; exit 1 ;;
esac
${answerTask('t')['t/tests/test.sh']}`

const call = (user) => callModel({ user })
const START = 'cat /proc/sys/kernel/random/uuid > id'
const ANSWER = 'echo 42 > output.md'
/**
 * Each script, and the limits that may end it: on a crowded machine, a hog's time can run out before a watch sees it.
 * Each agent gets a reply first, so a provider's fault before that is no excuse.
 */
const FAILING = {
  wrong: ['echo 7 > output.md', null],
  calling: [`while :; do ${call('other')}; sleep 0.05; done`, 'model_calls'],
  spinning: [LOOP, 'time'],
  processor: [`for i in 1 2 3 4; do setsid bash -c '${LOOP}' & done; sleep 600`, 'time'],
  memory: [`{ head -c 150M /dev/zero; sleep 60; } | tail; ${ANSWER}`, 'memory', 'time'],
  processes: [`for i in $(seq 60); do sleep 60 & done; wait; ${ANSWER}`, 'processes', 'time'],
  disk: [`head -c 12M /dev/zero > big; sleep 60; ${ANSWER}`, 'disk', 'time'],
}

/** `count` places, of which each fault takes `each`, in a seeded order. */
function spread(faults, each, count) {
  const places = faults.flatMap((fault) => Array(each(fault)).fill(fault))
  const all = [...places, ...Array(count - places.length).fill(null)]
  return fc.sample(fc.shuffledSubarray(all, { minLength: count }), { seed, numRuns: 1 })[0]
}

async function faultyProvider() {
  const faults = spread(PROVIDER_FAULTS, (fault) => (fault === 'hang' ? 2 : 6), 1.8 * TRIALS)
  // Linux shares the processor out by session, so it gets one of its own.
  const child = fork(`${repository}/test/run/faulty-provider.mjs`, [JSON.stringify({ faults, prices: PRICES })], {
    detached: true,
    execArgv: [],
  })
  onTestFinished(() => void child.kill())
  const upstream = { doom: (worker) => child.send(worker) }
  child.on('message', (state) => Object.assign(upstream, state))
  await once(child, 'message')
  return upstream
}

async function faultyJudge() {
  const faults = spread(VERIFIER_FAULTS, ([first]) => (first === 'hang' ? 1 : 3), TRIALS * 0.9)
  const left = new Map([['/solution', ['503']]])
  const judge = await provider(({ url }, response) => {
    if (!left.has(url)) left.set(url, [...(faults.shift() ?? [])])
    const fault = left.get(url).shift() ?? 'sound'
    if (fault === 'drop') response.socket.resetAndDestroy()
    else response.writeHead(fault === '503' ? 503 : 200).end(fault)
  })
  return { ...judge, faults }
}

async function faultyBenchmark() {
  const [upstream, judge] = [await faultyProvider(), await faultyJudge()]
  const model = {
    model: 'openai-compatible/gpt-5.5',
    base_url: `${upstream.url}/v1`,
    mounts: [`${repository}/test/support`],
  }
  const shared = {
    tasks: ['../tasks'],
    verifier: { network: [judge.host] },
    prices: { [model.model]: PRICES },
    limits: { time: LIMIT_MS / 1000, model_calls: 6, memory: '100M', processes: 30, disk: '8M' },
  }
  const failing = Object.entries(FAILING).map(([name, [script]]) => [
    name,
    shellAgent(`${START}; until ${call('other')}; do :; done; ${script}`, model),
  ])
  const right = shellAgent(`${START}; ${call('first')} && ${call('second')} && ${ANSWER}`, model)
  const files = {
    ...answerTask('tasks/answer', {
      'task.toml': `[verifier]\ntimeout_sec = ${LIMIT_MS / 1000}\n`,
      'tests/test.sh': VERIFIER(new URL(judge.url).port),
      'solution/solve.sh': `echo solution > id; ${ANSWER}`,
    }),
    'suites/right.yaml': { ...shared, agents: { right }, repetitions: TRIALS },
    'suites/failing.yaml': { ...shared, agents: Object.fromEntries(failing), repetitions: 2 },
  }

  return { upstream, judge, files }
}

async function harmHost(pid, upstream) {
  const hostFaults = [
    () => pause(pid, 'alone', LIMIT_MS + 200),
    () => pause(pid, 'tree', LIMIT_MS + 200),
    () => pause(pid, 'alone', 300),
    () => pause(pid, 'tree', 300),
    () => startStrangers(4, 3),
  ]
  // The first calls are left alone, so that trials are under way.
  for (const [place, harm] of spread(hostFaults, () => 1, TRIALS).entries()) {
    if (!harm) continue
    await expect.poll(() => upstream.calls, { timeout: 300_000 }).toBeGreaterThan(20 + place)
    await harm()
  }
}

function expectFairRecords(project, { upstream, judge }, all, mayLoseWorkers = false) {
  const records = project.records()
  const ofRight = records.filter(({ agent }) => agent.name === 'right')
  const valid = ofRight.filter(({ evaluation }) => evaluation.valid)
  expect(
    valid
      .filter(({ evaluation }) => evaluation.reward !== 1)
      .map((record) => `${JSON.stringify(record)}\n${project.trialFile(record, 'logs/gateway.jsonl')}`),
  ).toEqual([])
  expect(ofRight).toHaveLength(TRIALS)
  expect(valid.length, all).toBeGreaterThanOrEqual(0.9 * TRIALS)
  // Every fault was met, and the long pauses fell within trials.
  expect([...upstream.faults, ...judge.faults].filter(Boolean)).toEqual([])
  expect(records.some(({ timing }) => timing.agent_seconds_given_back > LIMIT_MS / 1000)).toBe(true)

  const retried = filesBelow(project.path('.aec/runs/latest/trials/failing')).filter((file) =>
    file.endsWith('/attempt.json'),
  )
  const earlier = retried.map((file) => JSON.parse(readFileSync(file, 'utf8')).evaluation)
  // Work that was finished when its worker was lost is scored in a second attempt.
  expect(earlier.filter(({ invalid_reason }) => !mayLoseWorkers || invalid_reason?.code !== 'interrupted')).toEqual([])
  for (const [name, [, ...limits]] of Object.entries(FAILING)) {
    const end = {
      attempt: expect.toBeOneOf(mayLoseWorkers ? [1, 2] : [1]),
      evaluation: { valid: true, reward: 0 },
      outcome: { host_truncation: expect.toBeOneOf(limits) },
    }
    expect(
      records.filter(({ agent }) => agent.name === name),
      name,
    ).toMatchObject([end, end])
  }

  expect(ledgerOf(project)).toBeCloseTo(upstream.billUsd, 6)
}

test('faults cost a right agent no score, and excuse no other', { timeout: 600_000 }, async ({ skip }) => {
  needs(skip, 'bwrap')
  const benchmark = await faultyBenchmark()
  const project = createProject(benchmark.files)
  const run = project.aec(['run', '--concurrency', '16'], KEY)
  await harmHost(run.pid, benchmark.upstream)
  expectFairRecords(project, benchmark, (await run).all)
})

test('nor do workers that are killed, paused and cut off, or servers that restart', { timeout: 600_000 }, async ({
  skip,
}) => {
  needs(skip, ...CLUSTER_TOOLS)
  // Nobody can know what a killed worker's last call cost, so this one is killed at a call that is not billed.
  const doomedKey = 'made-up-key-of-the-doomed'
  const benchmark = await faultyBenchmark()
  const { upstream } = benchmark
  // A trial that keeps the run open until every fault has been met.
  const signs = createProject()
  const waits = shellAgent(
    `touch ${signs.path('waiting')}; until [ -e ${signs.path('go')} ]; do sleep 0.2; done; echo done`,
  )
  const last = {
    tasks: [{ dataset: [{ id: 1 }], instruction: 'Wait.', scorers: { said: { equals: 'done' } } }],
    agents: { waits },
  }
  const files = { ...benchmark.files, 'suites/a-wait.yaml': { ...last, isolation: SAME_USER, limits: { time: 600 } } }
  const project = createProject(files)
  const { redis, store, startWorker, run } = await startCluster(project)
  const [steady, paused, cut] = await Promise.all([9, 3, 3].map((slots) => startWorker(files, { slots, env: KEY })))
  const running = run()
  await expect.poll(() => signs.exists('waiting'), eventually).toBe(true)
  const doomed = await startWorker(files, { slots: 1, env: { OPENAI_COMPATIBLE_API_KEY: doomedKey } })

  const harmWorkers = async () => {
    await expect.poll(() => upstream.calls, eventually).toBeGreaterThan(20)
    await Promise.all([redis.restart(), store.restart()])
    upstream.doom({ key: doomedKey, pid: doomed.process.pid })
    const holds = (worker) => expect.poll(worker.leases, { ...eventually, interval: 200 })
    await Promise.all([paused, cut].map((worker) => holds(worker).toBeGreaterThan(1)))
    cut.cutOff()
    await pause(paused.process.pid, 'alone', () => holds(paused).toBe(0))
    for (const { output } of [paused, cut]) await expect.poll(output, eventually).toContain('lost its lease')
    cut.cutOff(false)
    expect((await doomed.process).signal).toBe('SIGKILL')
  }
  await Promise.all([harmWorkers(), harmHost(steady.process.pid, upstream)])
  const total = TRIALS + 2 * Object.keys(FAILING).length
  await expect.poll(() => project.stored().length, { timeout: 400_000, interval: 1000 }).toBeGreaterThanOrEqual(total)
  await expect.poll(() => ledgerOf(project) - upstream.billUsd, eventually).toBeCloseTo(0, 6)
  signs.write({ go: '' })
  expectFairRecords(project, benchmark, (await running).all, true)
  const ids = project.records().map(({ trial_id }) => trial_id)
  expect([ids.length, new Set(ids).size, project.stored().length]).toEqual(Array(3).fill(total + 1))
})
