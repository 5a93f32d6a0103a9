// Real agents replay their own recording 40 days later, by a preloaded library that `cc` builds. Only the model is scripted.
import { execFileSync } from 'node:child_process'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { answerTask, createProject } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'

const { AEC_TEST_PRIME, AEC_TEST_AGENTS, AEC_TEST_REPETITIONS = '10', PRIME_AGENT_KERNEL_PYTHON } = process.env
if (!AEC_TEST_PRIME || !AEC_TEST_AGENTS) {
  throw new Error('Set AEC_TEST_PRIME to Prime Agent, and AEC_TEST_AGENTS to a folder of agents.')
}
const KEY = 'made-up-key-0123456789'

const FILES = {
  'environment/sum.py': 'def total(items):\n    return sum(items[1:])\n',
  'environment/test_sum.py':
    'import random, unittest\nfrom sum import total\nclass T(unittest.TestCase):\n    def test_total(self):\n        [n for n in range(random.randrange(10 ** 6))]\n        self.assertEqual(total([1, 2]), 3)\n',
  'environment/a.test.mjs': "import test from 'node:test'\ntest('adds', () => {})\n",
  'environment/log.txt': '2024-03-01T10:00:00Z the job finished in 2.5s\n',
}
/** A function gets the last result, and quotes it. */
const COMMANDS = [
  'ls -la',
  'cat sum.py log.txt',
  'python3 -m unittest -v 2>&1; true',
  `sed -i 's/\\[1:\\]//' sum.py; rm -rf __pycache__`,
  'python3 -m unittest -v 2>&1',
  'ls -lR',
  'node --test 2>&1',
  'date',
  'mktemp -d',
  (last) => `echo 42 > ${/\/tmp\/tmp\.\w+/.exec(last)}/answer; cp ${/\/tmp\/tmp\.\w+/.exec(last)}/answer kept`,
  'cat /proc/sys/kernel/random/uuid | tee id',
  (last) => `grep -c ${/[0-9a-f-]{36}/.exec(last)} id && cp kept output.md`,
  'time sleep 0.05',
  'date -u +%Y-%m-%dT%H:%M:%SZ',
  'find . -type f -not -name "*.pyc" | sort',
  'grep -rn total --include=*.py . | sort',
  'ls -l output.md',
  'wc -l *.py',
  'seq 30000',
]
const DAM = [
  'record-confirmation-reading',
  'record-confirmation-reading',
  'inspect-downstream-area',
  'escalate-for-engineering-review',
]
const CHILDREN = ['one', 'two']
const taskOf = (name) => `[[${name}]] List the files.`
const quoted = JSON.stringify

const overMcp = (prefix) => ({
  observe: () => [`${prefix}observe`, {}],
  act: (action_name, decision_id) => [`${prefix}invoke`, { action_name, arguments: {}, decision_id }],
})
const AGENTS = {
  rlm: {
    agent: { harness: 'rlm', model: 'openai/gpt-5.5' },
    shell: (command) => ['repl', { code: `const r = await sh(${quoted(command)}); console.log(r.stdout + r.stderr)` }],
    children: () => [
      ['repl', { code: `await Promise.all(${quoted(CHILDREN.map(taskOf))}.map((task) => rlm(task).result))` }],
    ],
    observe: () => ['repl', { code: 'JSON.stringify(await world.observe())' }],
    act: (action, id) => ['repl', { code: `JSON.stringify(await world.invoke('${action}', {}, '${id}'))` }],
  },
  prime: {
    agent: {
      harness: 'prime-agent',
      command: [AEC_TEST_PRIME.split(delimiter).at(-1)],
      model: 'openai-compatible/scripted',
    },
    shell: (command) => ['ipython', { code: `%%bash\n${command}` }],
    children: () => [
      [
        'ipython',
        { code: CHILDREN.map((name) => `print(await rlm(${quoted(taskOf(name))}, name='${name}'))`).join('\n') },
      ],
    ],
    observe: () => ['ipython', { code: 'import aec_world\nprint(await aec_world.observe())' }],
    act: (action, id) => ['ipython', { code: `print(await aec_world.invoke('${action}', {}, decision_id='${id}'))` }],
  },
  gemini: {
    agent: { harness: 'gemini', model: 'google/gemini-2.5-pro' },
    shell: (command) => ['run_shell_command', { command }],
    children: () => CHILDREN.map((name) => ['invoke_agent', { agent_name: 'generalist', prompt: taskOf(name) }]),
    childEnd: ['complete_task', { result: { response: 'Listed.' } }],
    ...overMcp('mcp_world_'),
  },
  claude: {
    agent: { harness: 'claude', model: 'anthropic/claude-opus-5' },
    shell: (command) => ['Bash', { command }],
    children: () =>
      CHILDREN.map((name) => ['Agent', { description: name, prompt: taskOf(name), subagent_type: 'general-purpose' }]),
    childEnd: ['SubagentHandback', { message: 'Listed.' }],
    ...overMcp('mcp__world__'),
  },
}

/** The tool calls that come next in a conversation. */
function next(kind, { messages }) {
  const said = messages
    .filter(({ role }) => role === 'user')
    .map(textOf)
    .join()
  const results = messages.filter(({ role }) => role === 'tool').map(textOf)
  const step = messages.filter(({ tool_calls }) => tool_calls?.length).length
  if (!said.includes('output.md') && /\[\[\w+\]\]/.test(said))
    return [[kind.shell('ls -l *.py')], kind.childEnd && [kind.childEnd]][step]
  if (!said.includes('output.md')) {
    const id = [...(results.at(-1) ?? '').matchAll(/decision_id\W+([\w-]+)/g)].at(-1)?.[1]
    return step === 0 ? [kind.observe()] : DAM[step - 1] && [kind.act(DAM[step - 1], id)]
  }
  const command = COMMANDS[step]
  if (command) return [kind.shell(typeof command === 'function' ? command(results.at(-1)) : command)]
  return step === COMMANDS.length && kind.children()
}

test.for(Object.keys(AGENTS))('%s replays at least 95% of its trials', { timeout: 3_000_000 }, async (name) => {
  const kind = AGENTS[name]
  const model = await scriptedModel(async (request) => {
    await sleep(100 + Math.random() * 300)
    const calls = request.tools?.length && next(kind, request)
    // Claude Code has its model vet what a child hands back.
    if (!calls) return { content: request.tools?.length || name !== 'claude' ? 'Done.' : '<block>no</block>' }
    const toolCalls = calls.map(([name, input]) => ({ name, arguments: JSON.stringify(input) }))
    return { toolCalls, ...(name === 'gemini' && { finishReason: 'stop' }) }
  })
  const later = { LD_PRELOAD: createProject().path('later.so') }
  execFileSync('cc', ['-shared', '-fPIC', '-o', later.LD_PRELOAD, join(import.meta.dirname, 'later.c')])
  const base_url = model.url + (kind.agent.model.startsWith('open') ? '/v1' : '')
  const suite = (env = {}) => ({
    'suites/s.yaml': {
      tasks: ['../tasks', { world: 'dam-seepage', profile: 'synthetic-rising-seepage' }],
      agents: { [name]: { ...kind.agent, base_url, mounts: [later.LD_PRELOAD], env } },
      repetitions: Number(AEC_TEST_REPETITIONS),
      limits: { time: '10m' },
      gate: { baseline: 'baselines/s.json' },
    },
  })
  const project = createProject({
    ...answerTask('tasks/answer', FILES),
    ...suite(),
    'aec.config.json': { concurrency: 2 },
  })
  const env = { PRIME_AGENT_KERNEL_PYTHON, PATH: AEC_TEST_AGENTS + delimiter + process.env.PATH }
  const { all } = await project.aec(['run'], {
    ...env,
    OPENAI_API_KEY: KEY,
    ANTHROPIC_API_KEY: KEY,
    GEMINI_API_KEY: KEY,
  })
  for (const record of project.records()) {
    const story = all + project.trialFile(record, 'trajectory.jsonl').slice(-4000)
    expect(record.evaluation.reward, story).toBe(1)
    // The root makes 20 calls, and each child two.
    if (record.task.kind === 'artefact') expect(record.usage.model_calls, story).toBeGreaterThanOrEqual(24)
  }
  console.log((await project.aec(['gate', '--update-baseline'])).stdout.match(/^Commit .*?\)/m)?.[0])

  project.write(suite(later))
  const plan = await project.aec(['plan', '--free-pass', '--json'], { ...env, ...later })
  expect(plan.exitCode, plan.all).toBe(0)
  const { trials, matched, differences, fault } = JSON.parse(plan.stdout).suites[0].replay.free_pass
  console.log(`${name}: ${matched} of ${trials} trials replayed whole`, differences, fault ?? '')
  expect(matched / trials).toBeGreaterThanOrEqual(0.95)
})
