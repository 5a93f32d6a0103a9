import { execa } from 'execa'
import { expect, test } from 'vitest'
import { defineSuite, readRun, runExperiment, runTrial } from '../../src/index.ts'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

test('runExperiment leaves the files of a run, which readRun opens', async () => {
  const project = createProject(answerTask())
  const suite = defineSuite({
    name: 'lib',
    tasks: ['tasks'],
    isolation: SAME_USER,
    answer_file: 'output.md',
    agents: { oracle: { harness: 'oracle' }, noop: { harness: 'noop' } },
  })
  const seen: string[] = []
  const run = await runExperiment(suite, { cwd: project.root, onRecord: ({ trial_id }) => seen.push(trial_id) })
  expect(run.records.map(({ evaluation }) => evaluation.reward)).toEqual([1, 0])
  expect(run.records).toEqual(project.records())
  expect(seen.sort()).toEqual(['lib/answer/noop/open/1', 'lib/answer/oracle/open/1'])
  expect(await readRun(undefined, { cwd: project.root })).toEqual(run)
  expect(await readRun(run.manifest.run_id, { cwd: project.root })).toEqual(run)
})

test('runTrial gives one record, and can be cancelled', async () => {
  const { root: cwd, path, exists } = createProject(answerTask())
  const trial = { task: 'tasks/answer', isolation: SAME_USER, answer_file: 'output.md' } as const
  expect((await runTrial({ ...trial, agent: shellAgent('echo 41') }, { cwd })).evaluation.reward).toBe(0.5)
  const stopper = new AbortController()
  const agent = shellAgent(`touch ${path('started')}; sleep 60`)
  const running = runTrial({ ...trial, agent }, { cwd, signal: stopper.signal })
  await expect.poll(() => exists('started'), { timeout: 30_000 }).toBe(true)
  stopper.abort()
  expect((await running).evaluation.invalid_reason?.code).toBe('cancelled')
  await expect(runTrial({ ...trial, agent: { harness: 'nope' } }, { cwd })).rejects.toThrow('unknown harness "nope"')
})

test('options that would run nothing or be ignored are refused, and a bare resume keeps to its run', async () => {
  const suite = {
    tasks: ['../tasks'],
    isolation: SAME_USER,
    answer_file: 'output.md',
    agents: { noop: { harness: 'noop' } },
  }
  const { root: cwd, exists } = createProject({ ...answerTask(), 'suites/a.yaml': suite, 'suites/b.yaml': suite })
  await expect(runExperiment('a', { cwd, concurency: 2, shard: { index: 3, count: 2 } })).rejects.toThrow(
    /Did you mean "concurrency".*"shard.index" must be at most/s,
  )
  await expect(runExperiment([], { cwd })).rejects.toThrow('the list of suites is empty')
  expect(exists('.aec')).toBe(false)
  const { records } = await runExperiment('a', { cwd })
  expect((await runExperiment(undefined, { cwd, resume: true })).records).toEqual(records)
})

test('a script that uses the library ends by itself', async () => {
  const project = createProject({
    ...answerTask(),
    'main.mjs': `import { runTrial } from 'vitest-aec'
console.log((await runTrial({ task: 'tasks/answer', agent: { harness: 'oracle' }, isolation: '${SAME_USER}' })).evaluation.reward)`,
  })
  expect((await execa(process.execPath, ['main.mjs'], { cwd: project.root })).stdout).toContain('1')
})

test('aec run-local runs a package or a world with no suite file', async () => {
  const skill = (name: string) => ({ [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: How.\n---\n41\n` })
  const project = createProject({ ...answerTask(), ...skill('one'), ...skill('two') })
  const local = async (...args: string[]) =>
    JSON.parse((await project.aec(['run-local', '--isolation', SAME_USER, '--json', ...args])).stdout)
  const flags = [
    '--harness',
    'command',
    '--skill',
    'one',
    '--skill',
    'two',
    '--time',
    '15m',
    '--answer-file',
    'output.md',
  ]
  expect(
    await local('tasks/answer', ...flags, '--', 'bash', '-c', 'tail -1 "$AEC_SKILLS_DIR/two/SKILL.md"'),
  ).toMatchObject({
    evaluation: { reward: 0.5 },
    treatment: { name: 'guided', skills: [{ name: 'one' }, { name: 'two' }] },
  })
  // The task's own limit would let it finish.
  const late = await local('tasks/answer', '--harness', 'command', '--time', '0.1', '--', 'sleep', '20')
  expect(late.outcome.host_truncation).toBe('time')
  expect(await local('dam-seepage', '--seed', '3', '--harness', 'oracle')).toMatchObject({
    task: { id: 'dam-seepage/seed-3' },
    evaluation: { reward: 1 },
  })
  expect((await project.aec(['run-local', 'tasks/answer'])).exitCode).toBe(2)
})

test('aec check passes the bundled tasks, and says what is wrong with others', async () => {
  const project = createProject({
    ...answerTask('tasks/free', { 'tests/test.sh': 'echo 1 > /logs/verifier/reward.txt' }),
    ...answerTask('tasks/short', { 'solution/solve.sh': 'missing-tool; echo 41 > output.md' }),
  })
  const check = (tasks: string) => project.aec(['check', tasks, '--isolation', SAME_USER])
  expect(await check(`${repository}/suites/tasks`)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('12 of 12 sound'),
  })
  const { exitCode, stdout } = await check('tasks')
  expect(stdout).toMatch(
    /free: noop scores 1, and should score 0[\s\S]*short: oracle scores 0.5[\s\S]*missing-tool: command not found/,
  )
  expect(exitCode).toBe(1)
})

test('a bundled task gives partial credit', async () => {
  const agent = shellAgent(`echo 'Here: {"peak_flow_m3_s": 0.87, "diameter_mm": 750, "velocity_m_s": "2.4"}'`)
  const record = await runTrial(
    { task: `${repository}/suites/tasks/civil/culvert`, agent, isolation: SAME_USER, answer_file: 'output.json' },
    { cwd: createProject().root },
  )
  expect(record.evaluation).toMatchObject({ reward: 0.25, details: { peak_flow_m3_s: 1, diameter_mm: 0 } })
})
