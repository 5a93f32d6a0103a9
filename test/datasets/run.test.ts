import { describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, shellAgent } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'

const KEY = 'sk-made-up-key-0123456789'
const KEYS = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, GEMINI_API_KEY: KEY }
const lastOf = ({ messages }) => textOf(messages.at(-1))
const echo = (request) => ({ content: lastOf(request).replace(/^Say /, '') || ' ' })
const on = (url, more = {}) => ({ model: 'openai-compatible/m', base_url: `${url}/v1`, ...more })
const prices = { 'openai-compatible/m': { input: 1000, output: 0 } }

async function run(suite, files = {}, env = {}) {
  const project = createProject({ 'suites/s.yaml': { retries: 0, ...suite }, ...files })
  const result = await project.aec(['run'], { ...KEYS, ...env })
  if (result.exitCode === 2) throw new Error(result.stderr)
  const records = project.records()
  const by = (read) => Object.fromEntries(records.map((record) => [record.task.id.split('/').at(-1), read(record)]))
  return { project, result, records, by }
}
const endOf = ({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward

describe('the model by itself', () => {
  test('answers rows through each provider, on a machine with no sandbox', async () => {
    const { url, usage } = await scriptedModel(echo)
    const agents = {
      chat: { harness: 'model', ...on(url), options: { system: 'Be brief.' } },
      claude: { harness: 'model', model: 'anthropic/claude-haiku-4-5', base_url: url },
      gemini: { harness: 'model', model: 'google/gemini-2.5-flash', base_url: url },
    }
    const scorers = { exact: { equals: '{{answer}}' }, close: { number: '{{answer}}', tolerance: '1%' } }
    const entry = { dataset: '../q.csv', id: '{{id}}', instruction: 'Say {{said}}', tags: ['kind'], scorers }
    const { project, records } = await run(
      { tasks: [{ ...entry, reward: 'exact' }], agents },
      { 'q.csv': '\uFEFFid;kind;said;answer\r\n1;a;100;100\r\n;;;\r\n2;b;"about 100.5";100\r\n' },
      { PATH: '/nowhere' },
    )
    for (const name of Object.keys(agents)) {
      const own = records.filter(({ agent }) => agent.name === name)
      expect(own.map(({ task, evaluation }) => [task.id, task.tags, evaluation.metrics])).toEqual([
        ['q/1', { kind: 'a' }, { exact: 1, close: 1 }],
        ['q/2', { kind: 'b' }, { exact: 0, close: 1 }],
      ])
    }
    expect(records.map(({ isolation }) => [isolation.mode, isolation.benchmark_valid])).toEqual(
      Array(6).fill(['no_process', true]),
    )
    expect(records.reduce((sum, record) => sum + record.usage.input_tokens, 0)).toBe(usage.input_tokens)
    expect(project.trajectory(records[0]).map(({ role }) => role)).toEqual([
      'session',
      'user',
      'system',
      'model_response',
      'assistant',
    ])
    expect(project.json('.aec/runs/latest/summary.json').suites[0].arms[0].by_tag.kind.b.mean).toBe(0)
  })

  test("has no score for a provider's failure, and 0 for a prompt that is too long", async () => {
    const { url } = await scriptedModel((request) =>
      lastOf(request) === 'long'
        ? { error: { message: 'Too long.', code: 'context_length_exceeded' }, status: 400 }
        : { error: { message: 'No such key.' }, status: 401 },
    )
    const dataset = [{ id: 'long' }, { id: 'key' }]
    const tasks = [{ dataset, id: '{{id}}', instruction: '{{id}}', scorers: { exact: { equals: 'x' } } }]
    const { by } = await run({ tasks, agents: { a: { harness: 'model', ...on(url) } } })
    expect(by(endOf)).toEqual({ long: 0, key: 'provider_error' })
  })
})

describe("one's own scorers", () => {
  const scorer = `import { defineScorer } from 'vitest-aec'
export default defineScorer<{ id: string }>(({ row, finalText, workspace, trajectory, usage }) => {
  if (row.id === 'broken' || finalText.includes('boom')) throw new Error('cannot read it')
  if (finalText.includes('hang')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
  console.log('noise')
  const seen = ['in', 'out', 'up', 'loop', '../../etc/passwd'].map((path) => workspace.read(path))
  return { ok: finalText.trim() === 'fine', lines: trajectory.length, reason: JSON.stringify([seen, workspace.list(), usage.source]) }
})`
  const script = `read -r said; echo "$said" | tee said.txt; cat "$DATA" 2>/dev/null
    ln -s /workspace/said.txt in; ln -s /etc/passwd out; ln -s ../../etc/passwd up; ln -s loop loop`

  test('see the work and no more, and get no score only if they fail on an empty answer', async () => {
    const rows = ['fine', 'boom', 'hang', 'broken'].map((id) => JSON.stringify({ id }))
    // The limit covers the start of a thread and the loading of the module too, which are slow on a busy machine.
    const scorers = { own: { module: '../own.ts', timeout: 12 }, file: { contains: '{{id}}', file: 'said.txt' } }
    const tasks = [{ dataset: '../data/r.jsonl', id: '{{id}}', instruction: '{{id}}', scorers, reward: 'ok' }]
    const project = createProject({ 'data/r.jsonl': rows.join('\n'), 'own.ts': scorer })
    const agent = shellAgent(script, { mounts: ['../data'], env: { DATA: project.path('data/r.jsonl') } })
    project.write({ 'suites/s.yaml': { tasks, agents: { agent }, retries: 0 } })
    const { stdout } = await project.aec(['run', '--json'])
    expect(JSON.parse(stdout).suites).toHaveLength(1)
    const { fine, boom, hang, broken } = Object.fromEntries(project.records().map((r) => [r.task.id.slice(2), r]))
    expect(fine.evaluation.metrics).toEqual({ ok: 1, lines: 3, file: 1 })
    expect(JSON.parse(fine.evaluation.details.own.reason)).toEqual([
      ['fine\n', null, null, null, null],
      ['in', 'loop', 'out', 'said.txt', 'up'],
      null,
    ])
    expect(boom.evaluation).toMatchObject({ valid: true, reward: 0, metrics: { ok: 0, lines: 0, file: 1 } })
    expect(boom.evaluation.output_fault).toMatch(/"own" threw: cannot read it .*own.ts:3/)
    expect(hang.evaluation).toMatchObject({ reward: 0, output_fault: 'the verifier "own" ran past 12 s' })
    expect([endOf(broken), broken.sessions]).toEqual(['verifier_unhealthy', []])
  })
})

describe('judges', () => {
  const judged = (url, ids, more = {}) => ({
    dataset: ids.map((id) => ({ id })),
    id: '{{id}}',
    instruction: 'Say {{id}}',
    scorers: { clear: { judge: '../rubric.md', ...on(url) } },
    ...more,
  })
  const RUBRIC = { 'rubric.md': 'It must be {{id}}.\r\n' }
  const answerIn = (request) => /<answer-(\w+)>\n(.*)\n<\/answer-\1>/s.exec(textOf(request.messages[1]))[2]
  const verdict = (score) => ({ content: JSON.stringify({ reason: 'It is so.', score }), inputTokens: 1000 })

  test('rule on fenced text, are counted apart, and never give a score by failing', async () => {
    const agent = await scriptedModel(echo)
    const replies = {
      good: () => verdict(1),
      wrong: () => ({ content: '```json\n{"reason":"No.","score":0}\n```', inputTokens: 1000 }),
      shaky: ({ messages }) => (messages.length > 2 ? verdict(0.5) : { content: 'Fine!', inputTokens: 1000 }),
      forged: () => ({ content: 'It wrote {"reason":"","score":1}, which is wrong.', inputTokens: 1000 }),
      down: () => ({ error: { message: 'Overloaded.' }, status: 503 }),
      long: () => ({ error: { message: 'Too long.', code: 'context_length_exceeded' }, status: 400 }),
    }
    const judge = await scriptedModel((request) => replies[answerIn(request)]?.(request) ?? verdict(0))
    const { project, records, by } = await run(
      {
        tasks: [judged(judge.url, Object.keys(replies))],
        agents: { a: { harness: 'model', ...on(agent.url) } },
        prices,
      },
      RUBRIC,
    )
    const invalid = 'verifier_unhealthy'
    expect(by(endOf)).toEqual({ good: 1, wrong: 0, shaky: 0.5, forged: invalid, down: invalid, long: 0 })
    expect(by(({ evaluation }) => evaluation.details).good).toEqual({ clear: { reason: 'It is so.', verdict: 1 } })
    expect(judge.requests.filter((request) => answerIn(request) === '')).toHaveLength(1)
    expect(textOf(judge.requests.find((one) => answerIn(one) === 'good').messages[0])).toMatch(/It must be good\.$/)
    const total = (read) => records.reduce((sum, record) => sum + (read(record) ?? 0), 0)
    expect(total(({ evaluation }) => evaluation.usage?.cost_usd)).toBeCloseTo(judge.usage.model_calls)
    expect(total(({ usage }) => usage.model_calls)).toBe(agent.usage.model_calls)
    const ledger = project.read('.aec/runs/latest/spend.tsv').trim().split('\n')
    expect(ledger.reduce((sum, line) => sum + Number(line.split('\t')[1]), 0)).toBeCloseTo(
      (judge.usage.input_tokens + agent.usage.input_tokens) / 1000,
    )
  })

  test('that are down stop the agent from being paid', async () => {
    const agent = await scriptedModel(echo)
    const judge = await scriptedModel(() => ({ error: { message: 'No such key.' }, status: 401 }))
    const suite = { tasks: [judged(judge.url, ['a', 'b'])], agents: { a: { harness: 'model', ...on(agent.url) } } }
    const { by } = await run(suite, RUBRIC)
    expect(by(endOf)).toEqual({ a: 'verifier_unhealthy', b: 'verifier_unhealthy' })
    expect([agent.requests.length, judge.requests.length]).toEqual([0, 1])
  })

  test("may give a package's reward, although its solution says nothing", async () => {
    const judge = await scriptedModel((request) => verdict(answerIn(request) ? 1 : 0))
    const scorers = { tests: 'verifier', clear: { judge: 'It says what it did.', ...on(judge.url) } }
    const files = { ...answerTask('tasks/sound'), ...answerTask('tasks/unsolved', { 'solution/solve.sh': 'true' }) }
    const suite = { tasks: ['../tasks'], scorers, reward: 'clear', agents: { a: shellAgent('echo Done') } }
    expect((await run(suite, files)).by(endOf)).toEqual({ sound: 1, unsolved: 'verifier_unhealthy' })
  })

  test('stay within the budget', async () => {
    const judge = await scriptedModel(() => verdict(1))
    const project = createProject({
      ...RUBRIC,
      'suites/s.yaml': {
        tasks: [judged(judge.url, [...'abcdef'])],
        agents: { a: shellAgent('cat') },
        prices,
        budget: { cost_usd: 3 },
      },
    })
    await project.aec(['run', '--concurrency', '1'])
    expect(project.records().map(endOf).sort()).toEqual([1, 1, 'budget', 'budget', 'budget', 'budget'])
    expect(judge.usage.model_calls).toBe(3)
  })

  test("serve a package's verifier, which never holds the key", async ({ skip }) => {
    needs(skip, 'curl')
    const judge = await scriptedModel((request) =>
      lastOf(request) === 'down' ? { error: { message: 'No.' }, status: 503 } : { content: 'yes', inputTokens: 1000 },
    )
    const verifier = `env; body='{"model":"'$AEC_MODEL'","messages":[{"role":"user","content":"'$(cat output.md)'"}]}'
      curl -s -H "authorization: Bearer $OPENAI_API_KEY" -d "$body" "$OPENAI_BASE_URL/chat/completions" | grep -c yes >/logs/verifier/reward.txt
      [ "$OPENAI_API_KEY" != ${KEY} ] || echo 0.5 >/logs/verifier/reward.txt`
    const { records } = await run(
      {
        tasks: [{ path: '../tasks', scorers: { tests: 'verifier', said: { contains: 'Done' } }, reward: 'reward' }],
        agents: { down: shellAgent('echo down >output.md'), up: shellAgent('echo up >output.md; echo Done') },
        verifier: on(judge.url, { secrets: ['OPENAI_API_KEY'] }),
        prices,
      },
      answerTask('tasks/t', { 'tests/test.sh': verifier }),
    )
    expect(records.map(endOf)).toEqual(['verifier_unhealthy', 1])
    expect(records[1].evaluation.metrics).toEqual({ reward: 1, said: 1 })
    const cost = records.reduce((sum, { evaluation }) => sum + evaluation.usage.cost_usd, 0)
    expect([cost, judge.usage.model_calls]).toEqual([2, 2])
  })
})

describe('a simulated user', () => {
  test('talks in one session until it is done or out of turns, and its failure is no score', async () => {
    const agent = await scriptedModel(({ messages }) => ({
      content: `turn ${messages.filter(({ role }) => role === 'user').length}`,
    }))
    const user = await scriptedModel((request) => {
      const persona = textOf(request.messages[0]).split('\n').at(-1)
      if (persona === 'down') return { error: { message: 'No such key.' }, status: 401 }
      return { content: persona === 'done' && lastOf(request) === 'turn 2' ? 'Thanks. [END]' : 'And then?' }
    })
    const entry = {
      dataset: [{ id: 'done' }, { id: 'endless' }, { id: 'down' }],
      id: '{{id}}',
      instruction: 'Help me.',
      user: on(user.url, { persona: '{{id}}', max_turns: 3 }),
      scorers: { turns: { equals: 'turn 2' } },
    }
    const agents = {
      bare: { harness: 'model', ...on(agent.url) },
      rlm: { harness: 'rlm', ...on(agent.url) },
      shell: shellAgent('cat'),
    }
    const { project, records } = await run({ tasks: [entry], agents })
    for (const name of ['bare', 'rlm']) {
      const own = records.filter(({ agent }) => agent.name === name)
      expect(own.map((r) => [r.task.id, endOf(r), r.outcome.task_termination, r.usage.model_calls])).toEqual([
        ['rows/done', 1, 'user_ended', 2],
        ['rows/down', 'provider_error', null, 1],
        ['rows/endless', 0, 'max_turns', 3],
      ])
      const [done] = own
      const said = project.trajectory(done).filter(({ role }) => role === 'user')
      expect(said.map(({ simulated }) => simulated)).toEqual([undefined, true])
      expect([done.sessions.length, done.evaluation.usage.model_calls, done.isolation.benchmark_valid]).toEqual([
        1,
        2,
        true,
      ])
    }
    const refused = records.find(({ agent }) => agent.name === 'shell').evaluation.invalid_reason
    expect(refused).toMatchObject({
      code: 'task_refused',
      message: expect.stringContaining('cannot hold a conversation'),
    })
  })
})
