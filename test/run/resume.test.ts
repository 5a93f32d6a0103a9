import { appendFileSync, cpSync, readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { execa } from 'execa'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readRun } from '../../src/index.ts'
import { processesWith, uniqueSeconds } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

/** An agent that notes each launch, and from the fourth on waits while the file `hold` exists. */
function heldProject(suite = {}) {
  const seconds = uniqueSeconds()
  const project = createProject({ ...answerTask(), hold: '', launches: '' })
  const script = `echo >> ${project.path('launches')}
    if [ $(wc -l < ${project.path('launches')}) -gt 3 ] && [ -e ${project.path('hold')} ]; then setsid sleep ${seconds} & wait; fi; echo 42`
  project.write({
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      repetitions: 6,
      agents: { a: shellAgent(script) },
      ...suite,
    },
  })
  const sleepers = () => processesWith(`sleep\0${seconds}`)
  return { project, sleepers, launches: () => project.read('launches').length }
}

const eventually = { timeout: 60_000, interval: 20 }

test.for([
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGKILL', undefined],
] as const)(
  'after %s, twice, finished trials remain, no agent does, and resume runs the rest',
  async ([signal, code]) => {
    const { project, sleepers, launches } = heldProject()
    for (const flags of [[], ['--resume']]) {
      const running = project.aec(['run', '--concurrency', '1', ...flags])
      await expect.poll(sleepers, eventually).toHaveLength(1)
      running.kill(signal)
      expect((await running).exitCode).toBe(code)
      await expect.poll(sleepers, eventually).toEqual([])
      expect(project.stored().filter(({ evaluation }) => evaluation.valid)).toHaveLength(3)
    }
    const { run_id, status } = project.json('.aec/runs/latest/manifest.json')
    expect(status).toBe(code ? 'cancelled' : 'running')
    if (code)
      expect(project.records()[3]).toMatchObject({
        outcome: { host_truncation: 'cancelled' },
        evaluation: { valid: false, reward: null },
      })

    await execa('rm', [project.path('hold')])
    expect((await project.aec(['run', '--resume'])).exitCode).toBe(0)
    expect(launches()).toBe(3 + 2 + 3)
    expect(project.records().map((record) => [record.run_id, record.evaluation.reward])).toEqual(
      Array(6).fill([run_id, 1]),
    )
    if (code)
      expect(JSON.parse(project.trialFile(project.records()[3], 'attempts/2/attempt.json')).evaluation.valid).toBe(
        false,
      )
  },
)

test('200 trials killed at 20 random moments end with 200 records, and none that finished ran again', {
  timeout: 600_000,
}, async () => {
  const tasks = Array.from({ length: 200 }, (_, index) =>
    answerTask(`tasks/t${index}`, { 'instruction.md': `t${index}` }),
  )
  const project = createProject({ ...Object.assign({}, ...tasks), launches: '' })
  const agents = { a: shellAgent(`echo $(cat) >> ${project.path('launches')}; sleep 0.02; echo 42`) }
  project.write({
    'suites/s.yaml': {
      tasks: [{ path: '../tasks', check: false }],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents,
    },
  })
  const launched = () => project.read('launches').split('\n')
  const finished = new Map<string, string>()
  const launchesAtFinish = new Map<string, number>()
  const count = (id: string) => launched().filter((line) => line === id).length
  for (const [progress, delay] of fc.sample(fc.tuple(fc.nat(6), fc.nat(40)), { seed: 7, numRuns: 20 })) {
    const before = launched().length
    const running = project.aec(['run', '--out', 'run', '--resume'])
    // Where this process is held up, earlier runs get further, and may leave too few trials.
    const isDue = () => launched().length >= before + progress || running.exitCode === 0
    await expect.poll(isDue, { ...eventually, interval: 2 }).toBe(true)
    await sleep(progress > 0 ? delay : delay * 10)
    running.kill('SIGKILL')
    await running
    for (const record of project.stored('run').filter(({ task }) => !finished.has(task.id))) {
      // One that was killed while it was scored is scored again, but its agent is done too.
      if (record.evaluation.valid) finished.set(record.task.id, JSON.stringify(record))
      if (!launchesAtFinish.has(record.task.id)) launchesAtFinish.set(record.task.id, count(record.task.id))
    }
  }
  expect(finished.size).toBeGreaterThan(5)
  expect((await project.aec(['run', '--out', 'run', '--resume'])).exitCode).toBe(0)
  const records = project.records('run')
  expect(
    new Set(records.filter(({ evaluation }) => evaluation.reward === 1).map(({ trial_id }) => trial_id)).size,
  ).toBe(200)
  expect(project.stored('run')).toHaveLength(200)
  for (const record of records.filter(({ task }) => launchesAtFinish.has(task.id))) {
    if (finished.has(record.task.id)) expect(JSON.stringify(record)).toBe(finished.get(record.task.id))
    expect(count(record.task.id)).toBe(launchesAtFinish.get(record.task.id))
  }
})

test('resume verifies again where only the verifier failed or changed, and runs again what changed', async () => {
  const project = createProject({
    ...answerTask('tasks/t', { 'environment/gone.txt': 'x', 'environment/kept.sh': 'cd /workspace' }),
    launches: '',
  })
  const note = `echo "$0" >> ${project.path('launches')}`
  project.write({
    'plain.sh': `${note}; rm gone.txt; mkdir empty; ln -s output.md link; echo 41 > output.md`,
    'leaky.sh': `${note}; echo $KEY > key.txt; echo 41`,
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents: {
        plain: { harness: 'command', command: ['bash', '../plain.sh'] },
        leaky: { harness: 'command', command: ['bash', '../leaky.sh'], secrets: ['KEY'] },
      },
    },
  })
  const verifier = (reward: string) =>
    project.write({
      'tasks/t/tests/test.sh': `cd /workspace; r=1; grep -q 41 output.md && r=${reward}; echo $r > /logs/verifier/reward.txt`,
    })
  const resume = async () => {
    await project.aec(['run', '--out', 'run', '--resume'], { KEY: 'key-0123456789' })
    const launches = ['plain', 'leaky'].map((name) => project.read('launches').split(`${name}.sh`).length - 1)
    return { launches, rewards: project.records('run').map(({ evaluation }) => evaluation.reward) }
  }
  verifier('7')
  expect(await resume()).toEqual({ launches: [1, 1], rewards: [null, null] })
  expect(project.records('run')[0].attempt).toBe(3)
  // The redacted output is not what the verifier saw, so that agent has to run again.
  verifier('$(test -d empty -a -L link -a ! -e gone.txt -a -e kept.sh && echo 0.25 || echo 0.125)')
  expect(await resume()).toEqual({ launches: [1, 2], rewards: [0.25, 0.125] })
  expect(await resume()).toEqual({ launches: [1, 2], rewards: [0.25, 0.125] })
  appendFileSync(project.path('plain.sh'), '\necho 42 > output.md')
  expect(await resume()).toEqual({ launches: [2, 2], rewards: [1, 0.125] })
})

test("a bare resume keeps to the run's own suites and shard, and another shard is refused", async () => {
  const suite = {
    tasks: ['../tasks'],
    isolation: SAME_USER,
    answer_file: 'output.md',
    repetitions: 4,
    agents: { a: { harness: 'oracle' } },
  }
  const project = createProject({ ...answerTask(), 'suites/cheap.yaml': suite, 'suites/costly.yaml': suite })
  await project.aec(['run', 'cheap', '--shard', '1/2'])
  const before = project.records()
  expect((await project.aec(['run', '--resume'])).exitCode).toBe(0)
  expect(await project.aec(['run', '--resume', '--shard', '2/2'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('was started with --shard 1/2, and cannot be resumed with --shard 2/2'),
  })
  expect([before.length, project.records()]).toEqual([2, before])
})

test('a folder that holds a run is never overwritten or shared, and opens after a move', async () => {
  const { project, sleepers } = heldProject()
  const first = project.aec(['run', '--out', 'run'])
  await expect.poll(() => sleepers().length, eventually).toBeGreaterThan(0)
  expect(await project.aec(['run', '--out', 'run', '--resume'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('still going'),
  })
  first.kill('SIGINT')
  await first
  expect(await project.aec(['run', '--out', 'run'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('already holds a run'),
  })

  await execa('rm', [project.path('hold')])
  const both = await Promise.all([project.aec(['run']), project.aec(['run'])])
  expect(both.map(({ exitCode }) => exitCode)).toEqual([0, 0])
  expect(readdirSync(project.path('.aec/runs'))).toHaveLength(3)
  const elsewhere = createProject()
  cpSync(project.path('.aec/runs/latest'), elsewhere.path('moved'), { recursive: true, dereference: true })
  expect((await readRun(elsewhere.path('moved'))).records).toEqual(project.records())
})

test('a full disk stops the run, keeps finished trials, and leaves no agent', async ({ skip }) => {
  needs(skip, 'bwrap')
  const seconds = uniqueSeconds()
  const agents = { a: shellAgent(`sleep ${seconds} & head -c 20000 /dev/urandom > filler; echo 42`) }
  const project = createProject({
    ...answerTask(),
    'disk/.keep': '',
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, answer_file: 'output.md', repetitions: 60, agents },
  })
  const script = `"${process.execPath}" ${repository}/dist/src/cli/main.js run --out disk/run; code=$?; cp -r disk/run saved; exit $code`
  const small = ['--dev-bind', '/', '/', '--size', '800000', '--tmpfs', project.path('disk')]
  const { exitCode, stderr } = await execa('bwrap', [...small, 'sh', '-c', script], {
    cwd: project.root,
    reject: false,
  })
  expect(stderr).toMatch(/no space left on device.*Finished trials are kept/)
  expect(exitCode).toBe(1)
  expect(processesWith(seconds)).toEqual([])
  const kept = project.stored('saved').filter(({ evaluation }) => evaluation.valid)
  expect(kept.length).toBeGreaterThan(2)
  expect((await project.aec(['run', '--out', 'saved', '--resume'])).exitCode).toBe(0)
  expect(project.records('saved')).toEqual(expect.arrayContaining(kept))
})
