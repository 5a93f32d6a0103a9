import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { needs } from '../support/needs.ts'
import { createProject, filesBelow, repository, SAME_USER, shellAgent } from '../support/project.ts'
import { ACT, VERIFY_A } from './shell-actor.ts'

const isolation = ['sandbox', SAME_USER]
const scripted = {
  harness: 'acp',
  command: ['node', join(repository, 'suites/agents/scripted/main.mjs')],
  mounts: [join(repository, 'suites/agents/scripted')],
}

async function run(suite, files = {}) {
  const project = createProject({ 'suites/s.yaml': { isolation: SAME_USER, retries: 0, ...suite }, ...files })
  const { all } = await project.aec(['run'])
  expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
  const records = project.records()
  const lines = (record, ...roles) => project.trajectory(record).filter(({ role }) => roles.includes(role))
  return { project, lines, records, by: Object.fromEntries(records.map((record) => [record.agent.name, record])) }
}

test('the first study finds the effect of its skills, which the scripted agent really reads', async () => {
  const project = createProject()
  const { exitCode, all } = await project.aec(['run', join(repository, 'suites/first-study.yaml'), '--out', 'run'])
  expect(exitCode, all).toBe(0)
  const [open, guided] = project.json('run/summary.json').suites[0].arms
  expect(guided).toMatchObject({ invalid: 0, mean: 1 })
  expect(open.mean).toBeCloseTo(0.65, 1)
  const record = project.records('run').find(({ trial_id }) => trial_id.includes('seed-4/scripted/guided'))
  expect(record.treatment.skills.map(({ name, read }) => [name, read]).sort()).toEqual([
    ['aec-world', true],
    ['seepage-method', true],
    ['sizing-method', true],
  ])
})

test('a sandboxed agent has the clients, and neither the world nor its seed', async ({ skip }) => {
  needs(skip, 'bwrap')
  const script = `cat; env; pwd; ls "$AEC_SKILLS_DIR"; ${ACT} act check-measurement-system; echo "$reply"
    cat ${repository}/src/worlds/dam-seepage/generate.ts ${repository}/dist/src/worlds/dam-seepage/generate.js; head -c 40 ${repository}/LICENSE`
  const { project, records } = await run({
    isolation: 'linux_sandbox',
    tasks: [{ world: 'dam-seepage', seeds: [987_654_321] }],
    agents: { a: shellAgent(script, { mounts: [repository] }) },
  })
  const output = project.trialFile(records[0], 'logs/stdout.log')
  expect(output).toMatch(/"instrument_condition":"serviceable".*MIT License/s)
  expect(output).not.toMatch(/987654321|seed-|KINDS|CAPABILITY_TOKEN=[\w-]{43}/)
  expect(records[0].isolation.benchmark_valid).toBe(true)
  expect(records[0].treatment.skills.map(({ name }) => name)).toEqual(['aec-world'])
})

describe('the pump station', () => {
  test('is a journey of sessions, whose steps replay to the same score', async () => {
    const { project, lines, by } = await run({
      isolation,
      tasks: [{ world: 'pump-station' }],
      agents: { scripted, oracle: { harness: 'oracle' }, noop: { harness: 'noop' } },
      treatments: { guided: { skills: ['aec:pump-station-guidance'] } },
    })
    expect(by.oracle.evaluation.reward).toBeCloseTo(0.951, 3)
    expect(by.noop.evaluation).toMatchObject({ valid: true, reward: 0 })
    const record = by.scripted
    expect(record.evaluation).toMatchObject({ reward: expect.closeTo(0.95, 2), details: { reward: 1 } })
    expect(record.outcome).toMatchObject({ task_termination: 'declared-terminal-state', host_truncation: null })
    const order = lines(record, 'session', 'world_action', 'host_control')
    expect(order.map(({ role }) => role[0]).join('')).toMatch(/^(sw+h){3}$/)
    expect([...new Set(order.map(({ session_id }) => session_id))]).toEqual(record.sessions.map(({ id }) => id))

    project.write({ 'steps.json': project.trialFile(record, 'logs/world/steps.json') })
    const { final } = JSON.parse((await project.aec(['world', 'replay', 'steps.json'])).stdout)
    expect(final).toEqual({ terminated: true, reward: record.evaluation.reward, evaluation: record.evaluation.details })
    const { spans } = JSON.parse(project.trialFile(record, 'logs/world/chart.json'))
    expect(spans.filter(({ lane }) => lane === 'crew')).toHaveLength(5)
  })

  test('keeps the workspace but not the token, and applies a due review after a crash or a limit', async () => {
    const careful = `if [ -f token ]; then cat; aec-world observe | grep -o '"sequence":[0-9]*'
      AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN=$(cat token) aec-world observe 2>&1; exit 0; fi
      echo $AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN > token; ${ACT}${VERIFY_A}`
    const { project, lines, by } = await run({
      tasks: [{ world: 'pump-station' }],
      limits: { actions: 3 },
      agents: {
        careful: shellAgent(careful),
        crashes: shellAgent(`${ACT}${VERIFY_A}; exit 3`),
        spends: shellAgent(
          `${ACT}${VERIFY_A}; act request_condition_check; reply='"decision_id":"x"'; act cancel_process; echo "$reply"`,
        ),
      },
    })
    expect(project.trialFile(by.careful, 'logs/stdout.log')).toMatch(
      /This is session 2.*"sequence":3.*actor-unauthorized/s,
    )
    expect(project.trialFile(by.spends, 'logs/stdout.log')).toContain('world-action-budget-exhausted')
    const facts = (record) => [
      record.sessions.length,
      lines(record, 'host_control').length,
      record.outcome.host_truncation,
    ]
    expect([by.careful, by.crashes, by.spends].map(facts)).toEqual([
      [2, 1, null],
      [1, 1, null],
      [1, 1, 'actions'],
    ])
    expect(by.spends.evaluation).toMatchObject({ valid: true, reward: by.careful.evaluation.reward })
  })
})

test('a journey that is killed keeps its actions and controls, and starts again on resume', async () => {
  const script = `[ -f begun ] && { [ -f "$GO" ] || sleep 300; exit 0; }; touch begun; ${ACT}${VERIFY_A}`
  const project = createProject()
  const agents = { a: shellAgent(script, { env: { GO: project.path('go') } }) }
  project.write({ 'suites/s.yaml': { tasks: [{ world: 'pump-station' }], agents, isolation: SAME_USER } })
  const running = project.aec(['run', '--out', 'run'])
  const steps = /(world_action.*){2}host_control/s
  const trajectory = () => filesBelow(project.path('run')).find((file) => file.endsWith('trajectory.jsonl'))
  await vi.waitFor(() => expect(readFileSync(trajectory(), 'utf8')).toMatch(steps), { timeout: 90_000 })
  running.kill('SIGKILL')
  await running
  project.write({ go: '' })
  expect((await project.aec(['run', '--out', 'run', '--resume'])).exitCode).toBe(0)
  const [record] = project.records('run')
  expect(project.trialFile(record, 'attempts/1/trajectory.jsonl', 'run')).toMatch(steps)
  expect(project.trialFile(record, 'trajectory.jsonl', 'run')).toMatch(steps)
})

test('the hydraulic review shows a checkpoint only to a new session, in a new workspace', async () => {
  const empty = {
    checkpoint_id: 'baseline_analysis',
    visible_source_id: 'x',
    selected_operations: {},
    accepted_decisions: [],
  }
  const submission = JSON.stringify({ submission: { ...empty, readiness_decision: 'x', claim_boundary: {} } })
  const peeks = `${ACT} echo "files: $(ls)"; touch notes; grep -o '^## .*'; [[ $reply == *revision_analysis* ]] && exit
    act submit_checkpoint '${submission}'; echo "$reply"; aec-world observe; act list_files; echo "$reply"`
  const { project, by } = await run({
    isolation,
    tasks: [{ world: 'hydraulic-review', seeds: [2] }],
    agents: { scripted, peeks: shellAgent(peeks) },
  })
  expect(by.scripted).toMatchObject({ evaluation: { reward: 1, details: { passed: true } }, sessions: { length: 3 } })
  const [, first, second] = project.trialFile(by.peeks, 'logs/stdout.log').split('files: \n')
  expect(first).toMatch(/baseline analysis.*End your turn.*"decision_id".*episode-closed/s)
  expect(first).not.toMatch(/revision.analysis|source-revision/)
  expect(second).toBe('## Checkpoint: revision analysis\n')
  expect(by.peeks.evaluation).toMatchObject({ valid: true, reward: 0, details: { complete: false } })
})

test('a world that is not pure, throws or overpays gives no score', async () => {
  const world = (
    name,
    step,
    reward,
  ) => `export default { name: '${name}', instruction: 'Go.', init: () => 0, observe: () => ({}),
    actions: { go: { description: 'Go.', step: () => ({ state: ${step} }) } }, terminated: (n) => (n ? 'gone' : null),
    evaluate: (n) => ({ reward: ${reward} }) }`
  const files = {
    'suites/a.ts': world('a', '1 + Math.random()', 0),
    'suites/b.ts': world('b', 'missing', 0),
    'suites/c.ts': world('c', 2, 'n'),
  }
  const tasks = ['./a.ts', './b.ts', './c.ts'].map((world) => ({ world }))
  const { records } = await run({ tasks, agents: { a: shellAgent(`${ACT} act go`) } }, files)
  expect(
    records
      .map(({ evaluation }) => evaluation)
      .sort((a, b) => (a.invalid_reason.code < b.invalid_reason.code ? -1 : 1)),
  ).toMatchObject([
    { reward: null, invalid_reason: { code: 'host_error', message: 'b: "go" threw: missing is not defined' } },
    { reward: null, invalid_reason: { code: 'replay_differs' } },
    { reward: null, invalid_reason: { code: 'reward_out_of_range' } },
  ])
})
