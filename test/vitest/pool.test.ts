import { readdirSync } from 'node:fs'
import { execaSync } from 'execa'
import { expect, test } from 'vitest'
import { processesWith, uniqueSeconds } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { shellAgent } from '../support/project.ts'
import { benchmark } from './benchmark.ts'

const AEC = ['run', '--project', 'aec']
const eventually = { timeout: 30_000, interval: 50 }

test('each trial is a test case, beside the unit tests and under any reporter', async () => {
  const project = benchmark()
  const { exitCode, stdout } = await project.vitest(
    [...AEC, '--project', 'unit', '--reporter', 'json', '--outputFile', 'out.json', '--pool', 'threads'],
    { AEC_OUT: 'run' },
  )
  expect(exitCode).toBe(0)
  const cases = project.json('out.json').testResults.flatMap((file) => file.assertionResults)
  expect(cases.map(({ title }) => title).sort()).toEqual(['adds', ...project.ids('run')].sort())
  expect(project.ids('run')).toHaveLength(6)
  expect(cases.find(({ title }) => title === 'b/two/mine/open/1').meta.aec.reward).toBe(1)
  expect(readdirSync(project.path('run'))).toEqual(
    expect.arrayContaining(['junit.xml', 'manifest.json', 'summary.json', 'summary.md']),
  )
  expect(stdout).toContain('Run: run')
  await project.vitest(AEC, { AEC_OUT: 'run', AEC_RESUME: '1' })
  expect(project.launches()).toBe(6)
})

test('nothing is spent unless the project is named, nor by listing', async () => {
  const project = benchmark()
  const [plain, list] = await Promise.all([project.vitest(['run']), project.vitest(['list', '--project', 'aec'])])
  expect(plain.stdout).toMatch(/Tests +1 passed \(1\)/)
  expect(list.stdout.match(/\/mine\/open\/\d/g)).toHaveLength(6)
  expect([project.launches(), project.exists('.aec')]).toEqual([0, false])
})

test.for(['', 'projects: [{ test: { name: "mine" } }]'])(
  "a test file that an agent left is never taken for one of the user's: { %s }",
  async (settings) => {
    const project = benchmark({
      'agent.sh': 'echo "throw new Error()" > left.test.js; echo 42',
      'vitest.config.ts': `import { aec } from 'vitest-aec/plugin'\nexport default { plugins: [aec()], test: { ${settings} } }`,
    })
    await project.aec(['run', 'b', '--out', 'run'])
    expect(project.exists('run/trials/b/two/mine/open/1/output/left.test.js')).toBe(true)
    expect((await project.vitest(['run'])).stdout).toMatch(/Test Files +1 passed \(1\)/)
  },
)

test("works beside the user's own projects, and the reporters put files where they are asked to", async () => {
  const project = benchmark({
    'vitest.config.ts': `import { aec } from 'vitest-aec/plugin'
import { JUnitReporter, RunManifestReporter, TrialRecordReporter } from 'vitest-aec/reporters'
const reporters = ['default', new JUnitReporter({ outputFile: 'ci/junit.xml' }), new RunManifestReporter(), new TrialRecordReporter()]
export default { plugins: [aec()], test: { reporters, projects: [{ extends: true, test: { name: 'mine' } }] } }`,
  })
  expect((await project.vitest([...AEC, '--project=mine'])).stdout).toMatch(/Tests +7 passed/)
  expect(project.read('ci/junit.xml')).toBe(project.read('.aec/runs/latest/junit.xml'))
  expect([project.records('.').length, project.json('manifest.json').status]).toEqual([6, 'completed'])
})

test.for([
  [['-t', 'one/mine/open/2'], ['a/one/mine/open/2']],
  [['suites/a.yaml:3'], ['a/two/mine/open/1', 'a/two/mine/open/2']],
  [['suites', '--exclude', '**/a.yaml'], ['b/two/mine/open/1']],
  [['aec.config.ts:4'], ['inline/one/mine/open/1']],
])('the filter %j runs only its trials', async ([filter, ids]) => {
  const project = benchmark()
  expect((await project.vitest([...AEC, ...filter])).exitCode).toBe(0)
  expect([project.ids(), project.launches()]).toEqual([ids, ids.length])
})

test('a filter that matches nothing leaves no run for --resume to take', async () => {
  const project = benchmark()
  await project.vitest([...AEC, '-t', 'mistyped'])
  expect([project.exists('.aec/.gitignore'), project.exists('.aec/runs/latest')]).toEqual([true, false])
})

test("--changed and related follow a suite's tasks and agents", async ({ skip }) => {
  needs(skip, 'git')
  const project = benchmark({ '.gitignore': 'node_modules\nlaunches' })
  for (const args of [
    ['init'],
    ['add', '.'],
    ['-c', 'user.name=t', '-c', 'user.email=t@example.com', 'commit', '-m', 'all'],
  ])
    execaSync('git', args, { cwd: project.root })
  project.write({ 'tasks/two/environment/new.txt': 'x' })
  await project.vitest([...AEC, '--changed'])
  expect(new Set(project.records().map(({ suite }) => suite))).toEqual(new Set(['a', 'b']))
  expect(project.json('.aec/runs/latest/manifest.json').git).toEqual({
    revision: expect.stringMatching(/^\w{40}$/),
    dirty: true,
  })
  await project.vitest(['related', 'agent.sh', '--run', '--project', 'aec'])
  expect(project.ids()).toHaveLength(6)
})

test('related runs a hand-written test, since any file may be its agent', async () => {
  const project = benchmark({
    'own.aec.ts': `import { expect, test } from 'vitest-aec/test'
test('idles', async ({ harness }) =>
  expect(harness.trajectory(await harness.run({ task: 'tasks/one', agent: { harness: 'noop' } }))).toEqual([]))`,
    'other.sh': '',
  })
  expect((await project.vitest(['related', 'other.sh', '--run', '--project', 'aec'])).exitCode).toBe(0)
  expect(project.ids()).toEqual([expect.stringMatching(/^own-idles/)])
})

test('shards split trials, not files', async () => {
  const project = benchmark()
  const results = await Promise.all(
    [1, 2].map((n) => project.vitest([...AEC, `--shard=${n}/2`], { AEC_OUT: `shard${n}` })),
  )
  expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0])
  expect([project.ids('shard1').length, new Set([...project.ids('shard1'), ...project.ids('shard2')]).size]).toEqual([
    3, 6,
  ])
})

test('one limit holds across files, whatever the number of workers', async () => {
  const project = benchmark({
    'suites/a.yaml': 'tasks: [../tasks]\nrepetitions: 6',
    'suites/b.yml': 'tasks: [../tasks]\nrepetitions: 6',
  })
  const log = project.path('log')
  project.write({
    'agent.sh': `echo + >> ${log}; until [ $(grep -c + ${log}) -ge 16 ]; do sleep 0.1; done; sleep 0.2; echo - >> ${log}`,
  })
  await project.vitest([...AEC, '--maxWorkers=1'], { AEC_CONCURRENCY: '16' })
  let running = 0
  expect(
    Math.max(
      ...project
        .read('log')
        .trim()
        .split('\n')
        .map((sign) => (running += Number(`${sign}1`))),
    ),
  ).toBe(16)
})

test('--retry never re-rolls a valid trial, and a failure points at the suite', async () => {
  const project = benchmark({
    'suites/b.yml': 'tasks: [../tasks/two]\nmin_reward: 1\n',
    'own.aec.ts': `import { expect, test } from 'vitest-aec/test'
const trial = { task: 'tasks/one', agent: { harness: 'command', command: ['bash', './agent.sh'] } }
test('reads its evidence', async ({ harness }) => {
  const record = await harness.run({ ...trial, treatment: { name: 'told', instruction: 'Be brief.' } })
  expect(harness.read(record, 'output/output.md')).toBe('41')
  expect(harness.trajectory(record)[1].content).toContain('Be brief.')
})
test('wants more', async ({ harness }) => expect((await harness.run(trial)).evaluation.reward).toBe(1))`,
  })
  project.write({ 'agent.sh': project.read('agent.sh').replace('42', '41') })
  const { exitCode, all } = await project.vitest([...AEC, '--retry=3', 'b.yml', 'own.aec.ts'])
  expect(all).toMatch(/Tests +2 failed \| 1 passed/)
  expect(all).toMatch(/below min_reward 1[\s\S]*suites\/b.yml:1:9/)
  expect(all).toMatch(/Single trials[\s\S]*own-wants-more-\w+ +command\/open +0.50/)
  expect([exitCode, project.launches()]).toEqual([1, 3])
  const junit = project.read('.aec/runs/latest/junit.xml')
  expect(junit.match(/<failure/g)).toHaveLength(2)
  expect(junit).toContain('expected 0.5 to be 1')
  expect(project.ids()).toEqual([
    'b/two/mine/open/1',
    expect.stringMatching(/^own-reads-its-evidence-\w+\/one\/command\/told\/1$/),
    expect.stringMatching(/^own-wants-more/),
  ])
})

test('a fault in one suite keeps all from starting', async () => {
  const project = benchmark({ 'suites/b.yml': 'tasks: [../tasks/two]\nrepetition: 2\n' })
  const { exitCode, all } = await project.vitest(AEC)
  expect(all).toContain('suites/b.yml:2:1: unknown key "repetition". Did you mean "repetitions"?')
  expect([exitCode, project.launches()]).toEqual([1, 0])
})

test('an arm that never starts fails its suite', async () => {
  const { exitCode, all } = await benchmark({ 'agent.sh': 'exit 1' }).vitest([...AEC, 'b.yml'])
  expect([exitCode, all]).toEqual([1, expect.stringContaining('every trial of mine/open crashed')])
})

test('--bail ends the trials in flight and starts no more', async () => {
  const seconds = uniqueSeconds()
  const project = benchmark()
  project.write({
    'suites/b.yml': {
      tasks: ['../tasks/one'],
      min_reward: 1,
      repetitions: 20,
      agents: { a: shellAgent(`mkdir ${project.path('first')} || sleep ${seconds}`) },
    },
  })
  expect((await project.vitest([...AEC, '--bail=1', 'b.yml'])).exitCode).toBe(1)
  expect(project.records().filter(({ evaluation }) => evaluation.valid)).toHaveLength(1)
  expect(project.records().length).toBeLessThanOrEqual(5)
  expect(processesWith(seconds)).toEqual([])
})

test('--bail shows the failure when many trials fail at once', async () => {
  const project = benchmark({
    'suites/b.yml': { tasks: ['../tasks'], min_reward: 1, repetitions: 8, agents: { a: { harness: 'noop' } } },
  })
  const { all } = await project.vitest([...AEC, '--bail=1', 'b.yml'], { AEC_CONCURRENCY: '16' })
  expect(all).toContain('below min_reward')
})

test.for([
  ['SIGINT', 130],
  ['SIGKILL', undefined],
] as const)('%s leaves no agent', async ([signal, code]) => {
  const seconds = uniqueSeconds()
  const project = benchmark({ 'agent.sh': `sleep ${seconds}` })
  const running = project.vitest(AEC)
  await expect.poll(() => processesWith(seconds), eventually).toHaveLength(4)
  running.kill(signal)
  expect((await running).exitCode).toBe(code)
  await expect.poll(() => processesWith(seconds), eventually).toEqual([])
  if (!code) return
  expect(project.records().map(({ evaluation }) => evaluation.invalid_reason?.code)).toEqual(Array(4).fill('cancelled'))
  expect(project.json('.aec/runs/latest/manifest.json').status).toBe('cancelled')
})
