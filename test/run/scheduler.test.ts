import { createHash } from 'node:crypto'
import { expect, test } from 'vitest'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

/** A harness of a user's own, in which `body` is the end of `act`. It starts no program. */
const harness = (body: string) => `import { appendFileSync, readFileSync } from 'node:fs'
import { defineHarness } from 'vitest-aec'
export default defineHarness({
  preflight: async () => ({ command: [], version: '1.2.3', programs: [], files: [] }),
  async act(agent, session, box, context) {
    appendFileSync('launches', '.')
    const launches: number = readFileSync('launches').length
    const end = { finalText: '42', completion: 'end_turn', providerError: null, exitCode: 0, sessions: [] }
    const spend = (cost_usd: number) => context.meter.report('agent', { model_calls: 1, input_tokens: 10, output_tokens: 1, cache_read_tokens: 0, cache_write_tokens: 0, cost_usd })
    ${body}
  },
})`

function ownHarness(body: string, suite = {}) {
  return createProject({
    ...answerTask(),
    'own.ts': harness(body),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents: { own: { harness: '../own.ts' } },
      ...suite,
    },
  })
}

test('each repetition is launched, in a fresh workspace, and recorded with its evidence', async () => {
  const { project, result } = await runScripts({ a: 'ls; touch seen; echo 42' }, { suite: { repetitions: 5 } })
  const records = project.records()
  expect(records.map(({ trial_id, evaluation }) => [trial_id, evaluation.reward])).toEqual(
    [1, 2, 3, 4, 5].map((n) => [`s/answer/a/open/${n}`, 1]),
  )
  for (const { path, sha256 } of records[0].artefacts)
    expect(createHash('sha256').update(project.trialFile(records[0], path)).digest('hex')).toBe(sha256)
  expect(records[0].usage).toMatchObject({ cost_usd: null, model_calls: null, complete: false })
  expect(project.json('.aec/runs/latest/manifest.json')).toMatchObject({
    schema: 'aec.run-manifest/1',
    status: 'completed',
    git: null,
  })
  expect(project.read('.aec/runs/latest/junit.xml').match(/<testcase /g)).toHaveLength(5)
  expect(result.stderr).toMatch(/5\/5 done, 0 running, mean 1.00, cost unknown/)
})

test('an agent that passes once and hangs twice scores a third, and nothing is retried', async () => {
  const project = createProject(answerTask())
  const agents = {
    a: shellAgent(`echo >> ${project.path('launches')}; mkdir ${project.path('once')} && echo 42 || sleep 60`),
  }
  project.write({
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      repetitions: 3,
      limits: { time: '1s' },
      agents,
    },
  })
  expect((await project.aec(['run'])).exitCode).toBe(0)
  expect(project.json('.aec/runs/latest/summary.json').suites[0].arms[0].mean).toBeCloseTo(1 / 3)
  expect(project.read('launches')).toHaveLength(3)
})

test('min_reward fails a low trial, and an arm that never starts fails the run', async () => {
  const low = await runScripts({ half: 'echo 41', full: 'echo 42' }, { suite: { min_reward: 0.75 } })
  expect(low.result).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/FAIL s\/answer\/half\/open\/1\n.*below min_reward/),
  })
  const dead = await runScripts({ dead: 'exit 3', tries: 'echo 7; exit 3' }, { suite: { repetitions: 2 } })
  expect(dead.rewards).toEqual({ dead: 0, tries: 0 })
  expect(dead.result.exitCode).toBe(1)
  expect(dead.result.stdout.match(/every trial of \S+/g)).toEqual(['every trial of dead/open'])
})

test('only the treated arm gets its skills, instruction and env, and the record tells offered from read', async () => {
  const skill = (name: string) => ({
    [`skills/${name}/SKILL.md`]: `\uFEFF---\r\nname: ${name}\r\ndescription: d\r\n---\r\n`,
  })
  const { project } = await runScripts(
    { a: 'ls $AEC_SKILLS_DIR; tail -1; echo $STYLE; head -c3 $AEC_SKILLS_DIR/used/SKILL.md' },
    {
      files: { ...skill('used'), ...skill('unused') },
      task: {
        'instruction.md': 'Answer.\n',
        'environment/skills/own/SKILL.md': '---\nname: own\ndescription: d\n---\n',
      },
      agent: { env: { STYLE: 'plain' } },
      suite: {
        treatments: {
          open: {},
          guided: {
            skills: ['../skills/used', '../skills/un*', '{task}/environment/skills/*'],
            instruction: 'Read it.',
            env: { STYLE: 'terse' },
          },
        },
      },
    },
  )
  const [open, guided] = project.records()
  expect(project.trialFile(open, 'logs/stdout.log')).toBe('Answer.\nplain\n')
  expect(project.trialFile(guided, 'logs/stdout.log')).toBe('own\nunused\nused\nRead it.\nterse\n---')
  expect(open.treatment.skills).toEqual([])
  expect(guided.treatment.skills.map(({ name, read }) => [name, read])).toEqual([
    ['used', true],
    ['unused', false],
    ['own', false],
  ])
})

test('a provider error is retried, and the earlier attempt is kept', async () => {
  const project = ownHarness(`context.evidence.log('note').write(String(launches))
    return launches === 1 ? { ...end, providerError: { status: 529, message: 'overloaded' } } : end`)
  expect((await project.aec(['run'])).exitCode).toBe(0)
  const [record] = project.records()
  expect(record).toMatchObject({ attempt: 2, agent: { version: '1.2.3' }, evaluation: { reward: 1 } })
  expect(JSON.parse(project.trialFile(record, 'attempts/1/attempt.json'))).toMatchObject({
    evaluation: { reward: null },
    outcome: { provider_error: { status: 529 } },
  })
  expect([project.trialFile(record, 'attempts/1/logs/note'), project.trialFile(record, 'logs/note')]).toEqual([
    '1',
    '2',
  ])
})

test('when every trial fails alike the run stops early and says why, and resume runs only the invalid ones', async () => {
  const project = ownHarness(
    `return process.env.BROKEN && launches > 2 ? { ...end, providerError: { status: 401, message: 'bad key' } } : end`,
    { repetitions: 40, retries: 0 },
  )
  const { exitCode, stdout } = await project.aec(['run', '--concurrency', '1'], { BROKEN: '1' })
  expect([exitCode, project.read('launches').length]).toEqual([1, 7])
  expect(stdout).toContain('5 trials of "own" in a row failed alike: bad key')
  expect(project.read('.aec/runs/latest/summary.md')).toMatch(/first invalid as provider.{1,2}error: bad key/)
  expect((await project.aec(['run', '--resume'])).exitCode).toBe(0)
  expect(project.read('launches')).toHaveLength(7 + 38)
})

test('the budget covers the whole run, resumes included', async () => {
  const suite = (cost_usd: number) => ({ repetitions: 10, budget: { cost_usd } })
  const project = ownHarness('spend(1); return end', suite(3))
  const rewards = async () => {
    await project.aec(['run', '--out', 'run', '--resume', '--concurrency', '1'])
    return project.records('run').map(({ evaluation }) => evaluation.reward ?? evaluation.invalid_reason?.code)
  }
  expect(await rewards()).toEqual([1, 1, 1, ...Array(7).fill('budget')])
  expect(await rewards()).toEqual([1, 1, 1, ...Array(7).fill('budget')])
  project.write({ 'suites/s.yaml': project.read('suites/s.yaml').replace('cost_usd: 3', 'cost_usd: 5') })
  expect(await rewards()).toEqual([1, 1, 1, 1, 1, ...Array(5).fill('budget')])
})

test.for([
  ['model_calls', 3],
  ['tokens', 30],
  ['cost_usd', 1.5],
] as const)('the limit on %s stops an agent, which is scored and keeps its usage', async ([key, limit]) => {
  const project = ownHarness(
    `while (!context.meter.signal.aborted) spend(0.5)\nreturn { ...end, completion: 'cancelled' }`,
    { limits: { [key]: limit } },
  )
  await project.aec(['run'])
  expect(project.records()[0]).toMatchObject({
    outcome: { host_truncation: key },
    evaluation: { reward: 1 },
    usage: { model_calls: 3, cost_usd: 1.5, source: 'agent' },
  })
})
