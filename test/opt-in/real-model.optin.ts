// Real agents against a real, small model, served by llama.cpp directly and behind LiteLLM. Nothing is scripted.
import { delimiter } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { createProject } from '../support/project.ts'
import { KEY, startLiteLlm, startLlama } from '../support/real-model.ts'

const { AEC_TEST_PRIME, AEC_TEST_AGENTS, PRIME_AGENT_KERNEL_PYTHON } = process.env
if (!AEC_TEST_PRIME || !AEC_TEST_AGENTS) {
  throw new Error('Set AEC_TEST_PRIME to Prime Agent, and AEC_TEST_AGENTS to a folder that holds claude-agent-acp.')
}
const CAPITALS = { France: 'Paris', Japan: 'Tokyo', Italy: 'Rome', Egypt: 'Cairo' }
const AGENTS = {
  rlm: { harness: 'rlm', options: { model_retries: 0 } },
  prime: {
    harness: 'prime-agent',
    command: [AEC_TEST_PRIME.split(delimiter).at(-1)],
    options: { settings: { retry: { enabled: false } } },
  },
  claude: { harness: 'claude' },
}

/** The cache of `small` holds every prompt. That of `cramped` holds two of the built-in agent's, and none of Prime's. */
const servers = {}
beforeAll(async () => {
  servers.small = await startLlama(8192)
  servers.cramped = await startLlama(2048)
  servers.proxy = await startLiteLlm({ small: servers.small.url, cramped: servers.cramped.url })
})
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())))

const questions = (countries) =>
  Object.fromEntries(
    countries.flatMap((country) => [
      [`tasks/${country}/task.toml`, '[agent]\ntimeout_sec = 400\n'],
      [`tasks/${country}/instruction.md`, `What is the capital of ${country}? Answer in one sentence.\n`],
      [
        `tasks/${country}/tests/test.sh`,
        `grep -qs ${CAPITALS[country]} /logs/agent/final.txt && r=1\necho \${r:-0} > /logs/verifier/reward.txt\n`,
      ],
    ]),
  )
const total = (records, key) => records.reduce((sum, { usage }) => sum + usage[key], 0)

describe.for(['llama.cpp', 'LiteLLM'])('through %s', (route) => {
  async function run(name, model, { countries = Object.keys(CAPITALS), concurrency = 1 } = {}) {
    const { url } = route === 'LiteLLM' ? servers.proxy : servers[model]
    const access =
      name === 'claude'
        ? { model: `anthropic/${model}`, base_url: url }
        : { model: `openai-compatible/${model}`, base_url: `${url}/v1` }
    const suite = { tasks: ['../tasks'], agents: { [name]: { ...AGENTS[name], ...access } }, retries: 0 }
    const project = createProject({ ...questions(countries), 'suites/s.yaml': suite })
    const { all } = await project.aec(['run', '--concurrency', String(concurrency)], {
      OPENAI_API_KEY: KEY,
      ANTHROPIC_API_KEY: KEY,
      PRIME_AGENT_KERNEL_PYTHON,
      PATH: AEC_TEST_AGENTS + delimiter + process.env.PATH,
    })
    expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
    const records = project.records()
    expect(records, all).toHaveLength(countries.length)
    const story = [all, ...records.map((record) => project.trialFile(record, 'logs/gateway.jsonl'))].join('\n')
    return { project, records, story }
  }

  test.for(Object.keys(AGENTS))("%s finishes its trials, with the server's own counts of tokens", async (name) => {
    const before = await servers.small.counts()
    const { project, records, story } = await run(name, 'small', { countries: ['France', 'Japan'] })
    const after = await servers.small.counts()
    const rewards = records.map(({ evaluation }) => evaluation.reward)
    const [input, cached, output] = ['input', 'cache_read', 'output'].map((kind) => total(records, `${kind}_tokens`))
    console.log(`${name} through ${route}: rewards ${rewards}; tokens: ${input} in, ${cached} cached, ${output} out`)
    for (const record of records) {
      expect(record, story).toMatchObject({
        isolation: { benchmark_valid: true, refused_connections: [] },
        outcome: { model_completion: 'end_turn', host_truncation: null },
        usage: { source: 'gateway', complete: true },
      })
      // The model is weak, so its answer may be wrong. The reward must follow from it.
      const answer = project.trajectory(record).findLast(({ role }) => role === 'assistant').content
      const capital = CAPITALS[record.task.id.split('/').at(-1)]
      expect(record.evaluation, answer).toMatchObject({ valid: true, reward: Number(answer.includes(capital)) })
    }
    expect(output).toBeGreaterThan(0)
    expect({ input, output }, story).toEqual({
      input: after.input_tokens - before.input_tokens,
      output: after.output_tokens - before.output_tokens,
    })
  })

  test('trials that overload the shared cache are invalid, and are scored when they run one at a time', async () => {
    const alone = await run('rlm', 'cramped')
    expect(
      alone.records.map(({ outcome }) => outcome.model_completion),
      alone.story,
    ).toEqual(Array(4).fill('end_turn'))
    const { records, story } = await run('rlm', 'cramped', { concurrency: 4 })
    const failed = records.filter(({ outcome }) => outcome.model_completion !== 'end_turn')
    console.log(`Four at once through ${route}: ${failed.length} failed`)
    expect(failed.length, story).toBeGreaterThan(0)
    for (const { evaluation, outcome } of failed) {
      expect(evaluation, story).toMatchObject({ reward: null, invalid_reason: { code: 'provider_error' } })
      expect(outcome.provider_error.message).toContain('Context size has been exceeded')
    }
  })

  test("a prompt that is longer than the whole context is the agent's own failure", async () => {
    const { records, story } = await run('prime', 'cramped', { countries: ['France'] })
    expect(story).toContain('exceeds the available context size')
    expect(records[0].evaluation, story).toMatchObject({ valid: true, reward: 0 })
  })
})
