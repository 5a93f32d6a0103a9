import { renameSync, rmSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { fail, KEY, provider, reply } from '../gateway/provider.ts'
import { answerTask, shellAgent } from '../support/project.ts'
import { BASELINE, caller, gatedProject, gateOf, PRICES, suiteOf } from './fixture.ts'

test('a baseline is made, passes an unchanged agent, and fails a worse one', async () => {
  const project = gatedProject()
  const first = await project.aec(['run'])
  expect(first).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('--update-baseline') })
  expect(first.stderr).toMatch(/^aec: the gate of s cannot pass.*there is no baseline/)
  expect(gateOf(project)).toMatchObject({ verdict: 'inconclusive', reason: 'missing-baseline' })

  expect((await project.aec(['gate', '--update-baseline'])).exitCode).toBe(0)
  expect(project.json(BASELINE).tasks[0]).toMatchObject({ id: 'a', rewards: { 'mine/open': [1, 1, 1, 1] } })

  const same = await project.aec(['run', '--concurrency', '1'], { GITHUB_STEP_SUMMARY: project.path('step.md') })
  expect(same.exitCode).toBe(0)
  expect(same.stderr).not.toContain('cannot pass')
  expect(gateOf(project)).toMatchObject({ verdict: 'pass', reason: null, look: 3, looks: 4 })
  expect(project.json('.aec/runs/latest/manifest.json').suites[0].skipped).toHaveLength(3)
  expect(project.read('.aec/runs/latest/junit.xml')).toMatch(/tests="13" failures="0" errors="0" skipped="3"/)
  expect(project.read('step.md')).toContain('Gate passed')
  const early = await project.aec(['gate', '-u'])
  expect(early).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('stopped early') })
  await project.aec(['run', '--resume', '--concurrency', '8'])
  expect(project.records()).toHaveLength(9)

  project.write({ 'suites/s.yaml': suiteOf(0) })
  const worse = await project.aec(['run', '--out', 'worse'])
  expect(worse.exitCode).toBe(1)
  expect(gateOf(project, 'worse')).toMatchObject({ verdict: 'regression', look: 2 })
  for (const part of ['effect -1.00', 'a 1.00 → 0.00', 'agent.env.ANSWER "42" → "0"', 'trials/s/a/mine/open/'])
    expect(worse.stdout).toContain(part)

  renameSync(project.path('worse'), project.path('moved'))
  rmSync(project.path('suites'), { recursive: true })
  expect(await project.aec(['gate', 'moved'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('(regression)'),
  })
})

test('an agent whose provider is down fails the gate, is not scored 0, and gives no baseline', async () => {
  let down = false
  const upstream = await provider((call, response) => (down ? fail(response, 503) : reply(call, response)))
  const project = gatedProject({ 'suites/s.yaml': suiteOf(42, { agents: { mine: caller(upstream) } }) })
  expect((await project.aec(['run', '-u'], { OPENAI_API_KEY: KEY })).exitCode).toBe(0)
  const recorded = project.read(BASELINE)
  down = true
  const { exitCode, stdout } = await project.aec(['run', '--json', '--live'], { OPENAI_API_KEY: KEY })
  const { suites, failures } = JSON.parse(stdout)
  expect(exitCode).toBe(1)
  expect(suites[0].arms[0]).toMatchObject({ valid: 0, invalid: 12, mean: null })
  expect(suites[0].arms[0].endings).toContainEqual(expect.objectContaining({ reason: 'invalid: provider_error' }))
  expect(suites[0].gate).toMatchObject({ verdict: 'inconclusive', reason: 'missing-data' })
  expect(failures.map(({ name }) => name)).toEqual(['s: gate'])
  expect((await project.aec(['gate', '-u'])).exitCode).toBe(1)
  expect(project.read(BASELINE)).toBe(recorded)
})

test('under Vitest the gate is one case, -u records, and no filter hides it', async () => {
  const project = gatedProject({ [BASELINE]: '<<<<<<< ours' })
  const cases = async (args: string[], env = {}) => {
    const asJson = ['--reporter=json', '--outputFile=.aec/results.json']
    const { exitCode } = await project.vitest(['run', '--project', 'aec', ...asJson, ...args], env)
    const results = project.json('.aec/results.json').testResults[0].assertionResults
    return {
      exitCode,
      gate: results.at(-1).status,
      skipped: results.filter(({ status }) => status === 'skipped').length,
    }
  }
  expect(await cases(['-u'])).toEqual({ exitCode: 0, gate: 'passed', skipped: 0 })
  expect(await cases([], { AEC_CONCURRENCY: '1' })).toEqual({ exitCode: 0, gate: 'passed', skipped: 3 })
  expect(await cases(['-t', 's/a/'])).toMatchObject({ exitCode: 0, gate: 'skipped' })
  expect(await cases(['-t', 'nothing'], { CI: 'true' })).toMatchObject({ exitCode: 1, gate: 'failed' })
  expect(await cases(['--shard', '1/4'], { CI: 'true' })).toMatchObject({ exitCode: 0, gate: 'skipped' })
})

test('shards merge into a run that the gate judges; missing, repeated and foreign ones do not', async () => {
  const project = gatedProject()
  const shard = (index: number, out: string) => project.aec(['run', '--shard', `${index}/2`, '--out', out], { CI: '1' })
  const [whole, ...shards] = [
    await project.aec(['run', '-u', '--out', 'whole']),
    await shard(1, 'one'),
    await shard(2, 'two'),
  ]
  expect([whole, ...shards].map(({ exitCode }) => exitCode)).toEqual([0, 0, 0])
  expect(gateOf(project, 'one').reason).toBe('not-judged')
  expect((await project.aec(['gate', 'one'])).exitCode).toBe(1)

  expect((await project.aec(['merge', 'one', 'two', '--out', 'both'])).exitCode).toBe(0)
  const facts = (run: string) =>
    project.records(run).map(({ trial_id, digest, evaluation }) => [trial_id, digest, evaluation])
  expect(facts('both')).toEqual(facts('whole'))
  expect(new Set(project.records('both').map(({ run_id }) => run_id))).toEqual(
    new Set([project.json('both/manifest.json').run_id]),
  )
  expect(project.trialFile(project.records('both')[0], 'output/output.md', 'both')).toBe('42\n')
  expect(gateOf(project, 'both')).toMatchObject({ verdict: 'pass', looks: 1 })
  expect((await project.aec(['gate', 'both'])).exitCode).toBe(0)
  await project.aec(['run', '--resume', '--out', 'both'])
  expect(gateOf(project, 'both')).toMatchObject({ verdict: 'pass', looks: 1 })

  const absent = project.records('two')[0].trial_id
  expect(await project.aec(['merge', 'one', '--out', 'half'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(absent),
  })
  expect(await project.aec(['gate', 'half'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('missing-data'),
  })
  expect(await project.aec(['merge', 'one', 'two', 'two', '--out', 'no'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(absent),
  })
  project.write(answerTask('tasks/b', { 'instruction.md': 'Another.' }))
  await shard(2, 'other')
  expect(await project.aec(['merge', 'one', 'other', '--out', 'no'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/different plans.*the task b of s/),
  })
  expect(project.exists('no')).toBe(false)
})

test('a study is planned, run against its control, and compared with another run', async () => {
  const treatments = { open: {}, worse: { env: { ANSWER: 0 } } }
  const project = gatedProject({
    'suites/s.yaml': suiteOf(42, { treatments, gate: { control: 'open', early_stop: false, alpha: 0.01 } }),
  })
  const plan = async () => JSON.parse((await project.aec(['plan', '--json'])).stdout).suites[0]
  expect(await plan()).toMatchObject({ trials: 24, seconds: null, gate: { variance: 0.25, repetitions_needed: null } })
  expect(project.exists('.aec')).toBe(false)

  const { exitCode, stdout } = await project.aec(['run', '--out', 'first'])
  expect(exitCode).toBe(1)
  expect(stdout).toContain('For mine, worse scores 1.00 lower than open on 3 tasks: a real difference on these tasks')
  expect(gateOf(project, 'first').comparisons).toMatchObject([
    { treatment: 'worse', against: 'mine/open', verdict: 'regression' },
  ])
  // Twelve equal results have an error of √3 / 12, and 2.326 of those leave alpha in one tail.
  expect(gateOf(project, 'first').comparisons[0].bounds[1]).toBeCloseTo(-1 + (2.326 * Math.sqrt(3)) / 12, 3)
  expect((await plan()).seconds).toBeGreaterThan(0)

  project.write({
    'suites/s.yaml': suiteOf(41, { gate: undefined }),
    ...answerTask('tasks/c', { 'instruction.md': 'New.' }),
  })
  await project.aec(['run'])
  const [suite] = JSON.parse((await project.aec(['compare', 'first', 'latest', '--json'])).stdout).suites
  expect(suite.effects).toMatchObject([{ treatment: 'open', tasks: 2, effect: -0.5 }])
  expect(suite.notes.join()).toMatch(/one run only: mine\/worse.*left out.*: c\..*"42" → "41"/)
})

test('a faulty gate is refused before anything runs', async () => {
  const project = gatedProject({
    'suites/s.yaml': suiteOf(42, {}, { margn: 1 }),
    'suites/t.yaml': suiteOf(42, { gate: { control: 'opn' } }),
    'suites/u.yaml': suiteOf(42, { gate: {} }),
    [BASELINE]: { schema: 'aec.baseline/2' },
  })
  const { exitCode, stderr } = await project.aec(['run'])
  expect(exitCode).toBe(2)
  for (const part of [
    'Did you mean "margin"?',
    'Did you mean "open"?',
    'either "baseline" or "control"',
    'aec.baseline/2',
  ])
    expect(stderr).toContain(part)
  expect(project.exists('.aec')).toBe(false)
})

test('a baseline under a mount is no part of the agent, and a sandbox hides it', async () => {
  const look = `cat "$1/baselines/s.json" | grep -q rewards && echo 41 > output.md || echo 42 > output.md`
  const project = gatedProject()
  const mine = shellAgent(look, { mounts: ['.'] })
  mine.command.push('bash', project.path('suites'))
  project.write({
    'suites/s.yaml': suiteOf(42, { agents: { mine }, repetitions: 1, isolation: ['sandbox', 'development_same_user'] }),
  })
  expect((await project.aec(['run', '-u', '--out', 'first'])).exitCode).toBe(0)
  await project.aec(['run'])
  const [before, after] = [project.records('first')[0], project.records()[0]]
  expect(after.agent.digest).toBe(before.agent.digest)
  expect(after.evaluation.reward).toBe(after.isolation.benchmark_valid ? 1 : 0.5)
})

test('a run that is cancelled near its end does not pass, and passes once it is resumed', async () => {
  const project = gatedProject()
  const mine = shellAgent(
    `echo >> ${project.path('starts')}; [ $(wc -l < ${project.path('starts')}) = 24 ] && sleep 60; echo 42 > output.md`,
  )
  project.write({ 'suites/s.yaml': suiteOf(42, { agents: { mine } }, { early_stop: false }) })
  await project.aec(['run', '-u'])
  const running = project.aec(['run', '--concurrency', '1'])
  await expect.poll(() => project.read('starts').length, { timeout: 30_000 }).toBe(24)
  running.kill('SIGINT')
  expect((await running).exitCode).toBe(130)
  expect(await project.aec(['gate'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('1 trial that it needs is missing'),
  })
  expect((await project.aec(['run', '--resume'])).exitCode).toBe(0)
  expect(gateOf(project).verdict).toBe('pass')
})

test('shards split a budget, and merge after one of them was given more', async () => {
  const upstream = await provider()
  const project = gatedProject({ 'aec.config.json': { prices: PRICES, concurrency: 1 } })
  const shard = (index: number, cost_usd: number) => {
    const more = { agents: { mine: caller(upstream) }, budget: { cost_usd }, gate: undefined, repetitions: 2 }
    project.write({ 'suites/s.yaml': suiteOf(42, more) })
    return project.aec(['run', '--shard', `${index}/2`, '--out', `s${index}`, '--resume'], { OPENAI_API_KEY: KEY })
  }
  await Promise.all([shard(1, 0.4), shard(2, 0.4)])
  expect(upstream.calls).toHaveLength(4)
  expect((await shard(2, 5)).exitCode).toBe(0)
  expect((await project.aec(['merge', 's1', 's2', '--out', 'both'])).exitCode).toBe(0)
  expect(project.json('both/summary.json').suites[0].arms[0]).toMatchObject({ valid: 5, invalid: 1 })
})

test('in watch mode the gate follows its baseline and its agent, and pays only for a change', async () => {
  const project = gatedProject({ starts: '' })
  const mine = (answer: number) => shellAgent(`echo >> ${project.path('starts')}; echo ${answer} > output.md`)
  const suite = (answer: number) => ({ 'suites/s.yaml': suiteOf(0, { agents: { mine: mine(answer) } }) })
  project.write(suite(42))
  const watching = project.vitest(['--watch', '--project', 'aec'], { AEC_CONCURRENCY: '1' })
  onTestFinished(async () => {
    watching.kill('SIGINT')
    await watching
  })
  let output = ''
  watching.all.on('data', (chunk) => (output += chunk))
  const afterRun = async (runs: number) => {
    await expect.poll(() => output.match(/ing for file changes/g)?.length, { timeout: 30_000 }).toBe(runs)
    return [gateOf(project).reason ?? gateOf(project).verdict, project.read('starts').length]
  }
  expect(await afterRun(1)).toEqual(['missing-baseline', 12])
  expect(output).toContain('the gate of s cannot pass')
  await project.aec(['gate', '-u'])
  expect(await afterRun(2)).toEqual(['pass', 12])
  project.write(suite(0))
  expect(await afterRun(3)).toEqual(['regression', 18])
})
