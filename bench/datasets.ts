// Rows of questions, beside the peers, on one scripted server. All of it runs with no network and an empty environment.
// Run: npx jiti bench/datasets.ts [--promptfoo EXECUTABLE --node NODE] [--inspect EXECUTABLE] [--rows 1000,10000]
import { spawnSync } from 'node:child_process'
import { parseArgs } from 'node:util'
import { serveModel } from './scripted-model.ts'
import { AEC, offline, printRace, race, scratchProject, VITEST } from './support.ts'

const option = { type: 'string' } as const
const { values } = parseArgs({
  options: { promptfoo: option, node: option, inspect: option, rows: option, rounds: option },
})
const AT_ONCE = '16'

if (!process.env.BENCH_IS_OFFLINE) {
  const again = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', 'npx', 'jiti', ...process.argv.slice(1)]
  const [file = '', ...args] = offline(again)
  process.exit(spawnSync(file, args, { stdio: 'inherit', env: { ...process.env, BENCH_IS_OFFLINE: '1' } }).status ?? 1)
}

const BARE = `import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
const rows = readFileSync('rows.jsonl', 'utf8').split('\\n').map((line) => JSON.parse(line)).entries()
const out = mkdtempSync('bare-')
await Promise.all(Array.from({ length: ${AT_ONCE} }, async () => {
  for (const [n, { question, answer }] of rows) {
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: question }] })
    const reply = await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })).json()
    mkdirSync(out + '/' + n)
    for (const [name, value] of Object.entries({ body, reply, score: reply.choices[0].message.content === answer }))
      writeFileSync(out + '/' + n + '/' + name, JSON.stringify(value))
  }
}))`

const INSPECT_TASK = `from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate

@task
def rows():
    return Task(dataset=json_dataset("rows.jsonl", FieldSpec(input="question", target="answer")), solver=generate(), scorer=match("exact"))
`

const model = await serveModel()
for (const count of (values.rows ?? '1000,10000').split(',')) await compare(Number(count))
model.close()

async function compare(count: number): Promise<void> {
  const rows = Array.from({ length: count }, (_, n) => ({ question: `What is twice ${n}?`, answer: String(2 * n) }))
  const root = scratchProject({
    'rows.jsonl': rows.map((row) => JSON.stringify(row)).join('\n'),
    'suites/s.yaml': {
      tasks: [{ dataset: '../rows.jsonl', instruction: '{{question}}', scorers: { exact: { equals: '{{answer}}' } } }],
      agents: { bare: { harness: 'model', model: 'openai-compatible/m' } },
      min_reward: 1,
    },
    'bare.mjs': BARE,
    'task.py': INSPECT_TASK,
    'tests.jsonl': rows.map((vars) => JSON.stringify({ vars })).join('\n'),
    'promptfooconfig.yaml': {
      prompts: ['{{question}}'],
      providers: ['openai:chat:m'],
      defaultTest: { assert: [{ type: 'equals', value: '{{answer}}' }] },
      tests: 'file://tests.jsonl',
    },
  })
  const quiet = ['TELEMETRY', 'UPDATE', 'SHARING', 'REMOTE_GENERATION'].map((name) => [
    `PROMPTFOO_DISABLE_${name}`,
    '1',
  ])
  const key = 'sk-made-up-key-0123456789'
  const routes = { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: key, LOCAL_BASE_URL: model.url, LOCAL_API_KEY: key }
  const env = { HOME: root, PATH: '/usr/bin:/bin', AEC_CONCURRENCY: AT_ONCE, ...routes, ...Object.fromEntries(quiet) }
  const { promptfoo, node = process.execPath, inspect } = values
  const commands = {
    'aec run': [...AEC, 'run'],
    Vitest: [...VITEST, '--project', 'aec'],
    'a bare script': [process.execPath, 'bare.mjs'],
    ...(promptfoo && { promptfoo: [node, promptfoo, 'eval', '--no-cache', '--no-table', '-j', AT_ONCE] }),
    ...(inspect && {
      'Inspect AI': [
        inspect,
        'eval',
        'task.py',
        '--model=openai-api/local/m',
        '--display=none',
        `--max-connections=${AT_ONCE}`,
      ],
    }),
  }
  const rounds = Number(values.rounds ?? 3)
  const before = model.calls()
  const seconds = await race(commands, root, rounds, env)
  const calls = model.calls() - before
  const expected = count * rounds * Object.keys(commands).length
  if (calls !== expected) throw new Error(`the server answered ${calls} calls, and should have answered ${expected}`)
  printRace(`${count} rows, ${AT_ONCE} at once`, seconds, 'aec run')
}
