// Ours beside its peers, which are installed outside the project. Every command gets no network and an empty environment.
// Run: npx jiti bench/peers.ts [--aec-bench CHECKOUT --python PYTHON] [--promptfoo EXECUTABLE --node NODE]
// [--inspect PYTHON] [--rounds 5]
import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { parseArgs } from 'node:util'
import {
  AEC,
  emptyTests,
  ONE_LINE_TASK,
  offline,
  oneLineSuite,
  printRace,
  race,
  scratchProject,
  VITEST,
} from './support.ts'

const text = { type: 'string' } as const
const { values } = parseArgs({
  options: { 'aec-bench': text, python: text, promptfoo: text, node: text, inspect: text, rounds: text },
})
const SAME_USER = { isolation: 'development_same_user' }
const TRIALS = 200
const COMMANDS = 5
/** It hides nothing, and so costs less than any sandbox that a trial could use. */
const BARE_SANDBOX = 'bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --bind $w $w'
const ROUNDS = Number(values.rounds ?? 5)

const reply = {
  role: 'assistant',
  content: [{ type: 'text', text: 'Done.' }],
  provider: 'fake',
  model: 'm',
  responseId: 'r',
  stopReason: 'stop',
  timestamp: 1,
  usage: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, totalTokens: 2, cost: { total: 0.01 } },
}
const EVENTS = [
  { type: 'session', version: 3, id: 's' },
  { type: 'message_end', message: reply },
  { type: 'turn_end' },
  { type: 'agent_end', messages: [reply] },
]

const LIBRARY_LOOP = `import sys
from pathlib import Path
from aec_bench.cli.commands import run_local as api
from aec_bench.ledger.writer import write_trial_record
folder = Path(sys.argv[1])
task = api.resolve_instance_paths(api.load_task_definition(folder, folder.parents[1]), folder)
ledger = Path(__import__("tempfile").mkdtemp(dir="."))
runtime = api.LocalTaskRuntime(artifact_root=ledger / "_artifacts")
agent = api.AgentConfig(name="a", adapter="prime-agent", model="fake/m")
for n in range(int(sys.argv[2])):
    trial = api.PlannedTrial(trial_id=f"t{n}", experiment_id="e", task_id=task.task.task_id, agent=agent, compute=api.ComputeConfig(backend="local"), repetition=n + 1)
    record = api.run_trial(runtime=runtime, task=task, trial=trial, recipe=api.build_attempt_recipe(api.SingleAttemptSpec()))
    assert record.evaluation.reward == 1
    write_trial_record(ledger_root=ledger, record=record)
`

/** Inspect's `local` sandbox is a temporary folder, with no isolation. */
const INSPECT_TASK = `import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def agent():
    async def solve(state, generate):
        await sandbox().exec(["sh", "-c", "echo 42 > output.md"])
        return state
    return solve

@scorer(metrics=[mean()])
def verifier():
    async def score(state, target):
        assert (await sandbox().exec(["bash", "-c", "read -r answer < output.md; [ $answer = 42 ]"])).success
        return Score(value=1)
    return score

samples = [Sample(input="Answer.", files={"input.txt": "data"}) for _ in range(int(sys.argv[1]))]
[log] = eval(Task(dataset=samples, solver=agent(), scorer=verifier(), sandbox="local"), model=None, display="none", max_samples=4)
assert log.status == "success"
`

if (values['aec-bench'] && values.python) await againstAecBench(values['aec-bench'], values.python)
if (values.promptfoo || values.inspect) for (const count of [1, 1000]) await onOneLineTrials(count)

async function againstAecBench(checkout: string, python: string): Promise<void> {
  const task = join(checkout, 'tasks/electrical/voltage-drop')
  const answer = readFileSync(join(task, 'tests/fixtures/golden_pass.md'), 'utf8')
  const suite = {
    tasks: [task],
    environment: 'host',
    answer_file: 'output.md',
    agents: { a: { harness: 'prime-agent', model: 'fake/m', options: { mode: 'json' } } },
    repetitions: TRIALS,
    min_reward: 1,
  }
  const root = scratchProject({
    'bin/prime-agent': `#!/bin/sh\n[ "$1" = --version ] && exec echo 0.7.0\ncat > output.md <<'END'\n${answer}\nEND\necho '${EVENTS.map((event) => JSON.stringify(event)).join('\n')}'\n`,
    'suites/same-user.yaml': { ...suite, ...SAME_USER },
    'suites/sandbox.yaml': suite,
    ...emptyTests(TRIALS),
    'library.py': LIBRARY_LOOP,
    'loop.sh': shellLoop(task, ''),
    'sandboxed-loop.sh': shellLoop(task, BARE_SANDBOX),
  })
  const env = {
    HOME: root,
    PATH: `${root}/bin:${dirname(python)}:/usr/bin:/bin`,
    PYTHONPATH: join(checkout, 'src'),
    PYTHONPYCACHEPREFIX: join(root, 'bytecode'),
  }
  const command = `${python} -c 'from aec_bench.cli.main import run; run()' run-local ${task} --harness prime-agent --model fake/m --no-import --output $(mktemp -d -p .)`
  const commands = {
    'shell loop': ['sh', 'loop.sh'],
    'shell loop, in bare sandboxes': ['sh', 'sandboxed-loop.sh'],
    'aec run, same-user': [...AEC, 'run', 'same-user'],
    'aec run, sandbox': [...AEC, 'run', 'sandbox'],
    'Vitest, same-user': [...VITEST, '--project', 'aec', 'same-user'],
    'Vitest, sandbox': [...VITEST, '--project', 'aec', 'sandbox'],
    'Vitest, as many empty tests': VITEST,
    'aec-bench library': [python, 'library.py', task, String(TRIALS)],
    commands: ['sh', '-ec', `for n in $(seq ${COMMANDS}); do ${command}; done`],
  }
  const entries = Object.entries(commands).map(([name, command]) => [name, offline(command)])
  const { commands: few = 0, ...seconds } = await race(Object.fromEntries(entries), root, ROUNDS, env)
  const scaled = { [`aec-bench command, ${COMMANDS} scaled up`]: (few * TRIALS) / COMMANDS }
  printRace(
    `${TRIALS} trials of electrical/voltage-drop, with a stand-in for Prime`,
    { ...seconds, ...scaled },
    'aec run, same-user',
  )
}

/** `before` starts the agent, and again the verifier. */
function shellLoop(task: string, before: string): string {
  return `rm -rf kept; mkdir kept; seq ${TRIALS} | xargs -P 4 -n 1 sh -c 'w=$(mktemp -d); cp -r ${task}/environment/. $w; (cd $w; ${before} prime-agent > events)
    sed "s#/logs#$w/logs#; s#/tests/verify.py#${task}&  --input $w/output.md --output $w/logs/verifier/reward.json#" ${task}/tests/test.sh | ${before} bash
    mkdir kept/$0; cp -r $w/output.md $w/events $w/logs kept/$0; rm -r $w; grep -q 1 kept/$0/logs/verifier/reward.json'`
}

async function onOneLineTrials(count: number): Promise<void> {
  const { promptfoo, node = process.execPath, inspect } = values
  const tests = Array.from({ length: count }, (_, n) => ({ vars: { n }, assert: [{ type: 'equals', value: '42' }] }))
  const root = scratchProject({
    ...ONE_LINE_TASK,
    'suites/same-user.yaml': { ...oneLineSuite(count), ...SAME_USER, min_reward: 1 },
    'suites/sandbox.yaml': { ...oneLineSuite(count), min_reward: 1 },
    'task.py': INSPECT_TASK,
    'agent.sh': '#!/bin/sh\necho 42',
    'promptfooconfig.yaml': { prompts: ['Answer {{n}}.'], providers: ['exec: ./agent.sh'], tests },
  })
  const quiet = Object.fromEntries(
    ['TELEMETRY', 'UPDATE', 'SHARING', 'REMOTE_GENERATION'].map((name) => [`PROMPTFOO_DISABLE_${name}`, '1']),
  )
  const commands = {
    'aec run, sandbox': offline([...AEC, 'run', 'sandbox']),
    'aec run, same-user': offline([...AEC, 'run', 'same-user']),
    ...(promptfoo && { promptfoo: offline([node, promptfoo, 'eval', '--no-cache', '--no-table', '-j', '4']) }),
    ...(inspect && { 'Inspect AI': offline([inspect, 'task.py', String(count)]) }),
  }
  printRace(
    `${count} one-line trials`,
    await race(commands, root, ROUNDS, { HOME: root, PATH: '/usr/bin:/bin', ...quiet }),
    'aec run, same-user',
  )
}
