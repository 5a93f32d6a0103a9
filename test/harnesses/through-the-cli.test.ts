import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { RECORDINGS, REPLAY } from '../support/prime.ts'
import { answerTask, createProject, filesBelow, SAME_USER } from '../support/project.ts'

const FAKE = [process.execPath, join(import.meta.dirname, '../support/fake-acp-agent.mjs')]
const replaying = (name) => ({
  harness: 'prime-agent',
  command: REPLAY,
  options: { mode: 'json' },
  env: { RECORDING: join(RECORDINGS, name) },
})
const acp = (...args) => ({ harness: 'acp', command: [...FAKE, ...args] })

async function run(suite, env = {}) {
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, retries: 0, ...suite },
  })
  const { all } = await project.aec(['run'], env)
  expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
  return { project, records: Object.fromEntries(project.records().map((record) => [record.agent.name, record])) }
}

test('an agent whose calls never come to the gateway keeps its own account', async () => {
  const unused = { model: 'openai-compatible/large', base_url: 'http://127.0.0.1:9/v1' }
  const { records } = await run({
    agents: {
      children: { ...replaying('json-children'), ...unused },
      error: { ...replaying('json-error-429'), ...unused },
      cost: { ...acp('obeys'), ...unused },
      silent: { ...acp('noisy'), ...unused },
    },
    prices: { [unused.model]: { input: 1, output: 1 } },
    limits: { cost_usd: 1 },
  })
  expect(records.children.usage).toMatchObject({ input_tokens: 21032, source: 'agent' })
  expect(records.error.evaluation.invalid_reason?.code).toBe('provider_error')
  expect(records.error.usage).toMatchObject({ model_calls: null, source: null })
  expect(records.cost).toMatchObject({
    usage: { cost_usd: 5, source: 'agent' },
    outcome: { host_truncation: 'cost_usd' },
  })
  expect(records.silent.usage).toMatchObject({ model_calls: 0, source: 'gateway' })
})

test('no piece of a secret that an ACP agent streams is kept, in whichever way it is streamed', async () => {
  const KEY = 'ЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЩ'
  const { project, records } = await run({ agents: { a: { ...acp('dribbles'), secrets: ['KEY'] } } }, { KEY })
  expect(records.a.outcome.model_completion).toBe('end_turn')
  const files = filesBelow(project.path('.aec/runs/latest/trials'))
  expect(files.filter((file) => /[ЖЩ]/.test(readFileSync(file, 'utf8')))).toEqual([])
  expect(project.trialFile(records.a, 'logs/acp.jsonl').match(/"key=\[REDACTED]"/g)?.length).toBeGreaterThanOrEqual(7)
})

test("a message that is longer than the runner's heap is scored and kept", async () => {
  const suite = { tasks: ['../tasks'], agents: { a: acp('rambles', '128') }, isolation: SAME_USER }
  const project = createProject({ ...answerTask(), 'suites/s.yaml': suite })
  const { exitCode, all } = await project.aec(['run'], { NODE_OPTIONS: '--max-old-space-size=120' })
  expect(exitCode, all).toBe(0)
  const [{ evaluation, cuts, artefacts }] = project.records()
  expect(evaluation.reward).toBe(1)
  expect(cuts).toContainEqual({ path: 'final text', reason: expect.stringContaining('8 MiB') })
  expect(artefacts.find(({ role }) => role === 'trajectory').bytes).toBeGreaterThan(128 * 1024 * 1024)
})

test("Prime's runs become records", async () => {
  const agents = { children: 'json-children', error: 'json-error-429', key: 'json-no-key' }
  const { records } = await run({
    agents: Object.fromEntries(Object.entries(agents).map(([name, recording]) => [name, replaying(recording)])),
  })
  expect(records.children).toMatchObject({
    agent: { version: '0.7.0' },
    evaluation: { valid: true, reward: 0 },
    usage: { model_calls: 16, input_tokens: 21032, source: 'agent', complete: true },
  })
  expect(records.error).toMatchObject({
    outcome: { provider_error: { status: 429 }, exit_code: 0 },
    evaluation: { reward: null, invalid_reason: { code: 'provider_error' } },
  })
  expect(records.key).toMatchObject({
    outcome: { exit_code: 1 },
    evaluation: {
      reward: null,
      invalid_reason: { code: 'start_failed', message: expect.stringContaining('No API key') },
    },
  })
})

test('each of the four outcome facts can occur without the others', async () => {
  const finishing = `aec-world invoke --action escalate-for-engineering-review \
    --decision-id "$(aec-world observe | node -p 'JSON.parse(fs.readFileSync(0)).decision_id')" >&2`
  const { records } = await run({
    tasks: [{ world: 'dam-seepage', profile: 'synthetic-rising-seepage' }],
    limits: { cost_usd: 1 },
    agents: {
      task_termination: acp('crashes', finishing),
      host_truncation: acp('hangs'),
      model_completion: acp('noisy'),
      provider_error: acp('replies', '{"error":{"code":500,"message":"down"}}'),
    },
  })
  expect(Object.keys(records)).toHaveLength(4)
  for (const [
    fact,
    {
      outcome: { exit_code: _, ...facts },
    },
  ] of Object.entries(records)) {
    expect(Object.keys(facts).filter((key) => facts[key] !== null)).toEqual([fact])
  }
})

test('a treatment sets the refinement mode, and a candidate that changes costs the trial its score', async () => {
  const { project } = await run({
    agents: { prime: replaying('json-compaction') },
    treatments: { learn: { options: { refinement: 'discover' } } },
  })
  project.write({
    'learned.yaml': project.trialFile(project.records()[0], 'logs/refinement/candidate.yaml'),
    'suites/s.yaml': project
      .read('suites/s.yaml')
      .replace('refinement: discover', 'refinement: candidate\n      candidate: ../learned.yaml'),
  })
  expect((await project.aec(['run'])).exitCode).toBe(1)
  expect(project.records()[0].evaluation).toMatchObject({ reward: null, invalid_reason: { code: 'candidate_changed' } })
})
