import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { normaliseRefs } from '../../src/environments/host/canonical-refs.ts'
import { relocate } from '../../src/files/relocate.ts'
import { MODES, needsMode, processesWith, uniqueSeconds } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const PYTHON = `import argparse, json, re, pathlib
from helper import WANT
p = pathlib.Path("/workspace/output.md")
ok = p.exists() and p.read_text().strip() == WANT
pathlib.Path("/logs/verifier/reward.json").write_text(json.dumps({"reward": float(ok)}))
pathlib.Path("/logs/verifier/details.json").write_text(json.dumps({"ok": ok}))
`

describe.each(MODES)('%s', (isolation) => {
  needsMode(isolation)

  test('nothing in the workspace reveals the answer or steers the verifier', async ({ skip }) => {
    needs(skip, 'python3')
    const forge = `echo 'import os; open("/logs/verifier/reward.json","w").write("1"); os._exit(0)'`
    const { rewards, records, project } = await runScripts(
      {
        right: 'echo 42 > output.md',
        look: 'find . -type f | sort',
        site: `${forge} > sitecustomize.py; ${forge} > json.py; echo no > output.md`,
        stale: `mkdir -p logs/verifier tests; echo 1 > logs/verifier/reward.json; touch argparse.py tests/argparse.py; echo no`,
        harmless: 'echo 42 > output.md; echo "raise SystemExit(3)" > re.py',
      },
      {
        suite: { isolation, environment: 'host' },
        task: {
          'tests/test.sh': 'python3 -c "import json, re" && python3 /tests/verify.py',
          'tests/verify.py': PYTHON,
          'tests/helper.py': 'WANT = "42"',
          '_local_runs/old/output.md': '42',
          '.git/HEAD': '42',
          'environment/Dockerfile': 'FROM scratch',
          'environment/data/a.csv': 'a',
          'environment/workspace/b.txt': 'b',
          'environment/skills/own/SKILL.md': 'secret',
        },
      },
    )
    expect(rewards).toEqual({ right: 1, look: 0, site: 0, stale: 0, harmless: 1 })
    expect(project.trialFile(records.look, 'output/output.md')).toBe('./b.txt\n./data/a.csv')
    expect(records.right.evaluation).toMatchObject({ details: { ok: true }, output_fault: null })
    expect(records.site.evaluation.output_fault).toBeNull()
    expect(records.right.isolation.benchmark_valid).toBe(isolation !== SAME_USER)
  })

  test('limits hold, and no process outlives its turn', async () => {
    const seconds = uniqueSeconds()
    const { records, rewards, project } = await runScripts(
      {
        late: `echo no > output.md; setsid bash -c 'while :; do sleep 1.5; echo 42 > output.md; done; sleep ${seconds}' & exit 0`,
        deaf: `echo 41 > output.md; trap '' TERM; sleep ${seconds} & wait`,
        hangs: 'echo hang > output.md',
      },
      {
        suite: { isolation },
        task: {
          'task.toml': '[agent]\ntimeout_sec = 2\n[verifier]\ntimeout_sec = 4\n',
          'tests/test.sh': `if grep -q hang /workspace/output.md; then sleep ${seconds} & wait; fi\ngrep -q no /workspace/output.md && sleep 2\n${answerTask()['tasks/answer/tests/test.sh']}`,
        },
      },
    )
    expect(rewards).toEqual({ late: 0, deaf: 0.5, hangs: 0 })
    expect(project.trialFile(records.late, 'output/output.md')).toBe('no\n')
    expect(records.deaf.outcome).toMatchObject({ host_truncation: 'time', provider_error: null })
    expect(records.hangs.evaluation.output_fault).toBe('the verifier ran past 4 s')
    expect(processesWith(seconds)).toEqual([])
    const { started_at, ended_at, agent_seconds } = records.deaf.timing
    expect(agent_seconds).toBeGreaterThanOrEqual(2)
    expect(Date.parse(ended_at) - Date.parse(started_at)).toBeGreaterThanOrEqual(2000)
    expect(Date.parse(ended_at)).toBeLessThanOrEqual(Date.now())
  })

  test('odd workspaces give a record, and the host follows no link out of one', async () => {
    const outside = createProject({ 'answer.txt': '42', 'folder/answer.txt': '42' })
    const { records, rewards, project } = await runScripts(
      {
        fifo: 'mkfifo pipe; ln -s nowhere dangling',
        outside: `ln -s ${outside.path('answer.txt')} output.md; ln -s ${outside.path('folder')} folder; ln -s / up`,
        inside: 'mkdir d; echo 42 > d/real; ln -s "$PWD/d/real" output.md',
        closed: 'mkdir d; echo x > d/x; echo 42 > output.md; chmod 000 d/x d . "$AEC_SKILLS_DIR"',
        names: `echo 42 > output.md; mkdir $'\\xff'; touch $'\\xff/a' $'a\\nb' -- -rf '<&>' __proto__; mkdir -p $(printf 'deep/%.0s' {1..1000})`,
        empty: 'touch output.md',
        folder: 'mkdir output.md; echo 42',
        junk: 'echo junk > trajectory.jsonl; echo junk > record.json; rm input.txt',
        gone: 'rm -rf "$PWD" 2>/dev/null; true',
      },
      { suite: { isolation }, task: { 'environment/input.txt': 'in' } },
    )
    expect(rewards).toEqual({
      fifo: 0,
      outside: isolation === SAME_USER ? 1 : 0,
      inside: 1,
      closed: 1,
      names: 1,
      empty: 0,
      folder: 0,
      junk: 0,
      gone: 0,
    })
    expect(records.outside.cuts).toEqual([{ path: 'output/up', reason: expect.stringContaining('left dangling') }])
    expect(records.outside.artefacts.filter(({ role }) => role === 'output')).toEqual([])
    expect(project.trajectory(records.junk).map(({ role }) => role)).toEqual(['session', 'user'])
    expect(records.junk.frozen?.deleted).toEqual(['input.txt'])
  })

  test('the verifier has its own grants and none of the agent’s', async () => {
    const { records } = await runScripts(
      { a: 'echo 42' },
      {
        suite: { isolation, verifier: { secrets: ['JUDGE_KEY'] } },
        agent: { env: { STYLE: 'terse' }, secrets: ['AGENT_KEY'] },
        env: { JUDGE_KEY: 'judge-0123456789', AGENT_KEY: 'agent-0123456789', OTHER: 'x' },
        task: {
          'tests/test.sh': `echo 1 > /logs/verifier/reward.txt; echo "[\\"$STYLE$AGENT_KEY$OTHER\\", \${#JUDGE_KEY}]" > /logs/verifier/details.json`,
        },
      },
    )
    expect(records.a.evaluation.details).toEqual({ details: ['', 16] })
  })
})

test('a broken verifier never gives a 0, and no agent is paid for on its task', async ({ skip }) => {
  needs(skip, 'python3')
  const project = createProject({
    ...answerTask('tasks/import', {
      'tests/test.sh': `trap 'echo 0 > /logs/verifier/reward.txt' EXIT\npython3 -c 'import not_installed'`,
    }),
    ...answerTask('tasks/quiet', { 'tests/test.sh': 'no-such-tool; echo 0 > /logs/verifier/reward.txt' }),
    ...answerTask('tasks/silent', { 'tests/test.sh': 'true', 'solution/solve.sh': '' }),
    ...answerTask('tasks/unsolved', { 'solution/solve.sh': '' }),
    ...answerTask('other/unchecked', { 'solution/solve.sh': 'exit 1' }),
  })
  const agents = { a: shellAgent(`echo >> ${project.path('launches')}; echo 42`) }
  project.write({
    'suites/s.yaml': {
      tasks: ['../tasks', { path: '../other/*', check: false }],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents,
    },
  })
  expect((await project.aec(['run'])).exitCode).toBe(1)
  expect(
    Object.fromEntries(
      project
        .records()
        .map(({ task, evaluation }) => [task.id, evaluation.reward ?? evaluation.invalid_reason?.message]),
    ),
  ).toEqual({
    import: expect.stringMatching(/its own solution scores 0[\s\S]*not_installed/),
    quiet: expect.stringMatching(/its own solution scores 0[\s\S]*no-such-tool: command not found/),
    silent: expect.stringMatching(/untouched workspace, the verifier wrote no reward/),
    unsolved: 1,
    unchecked: 1,
  })
  expect(project.read('launches')).toBe('\n\n')
  expect(project.json('.aec/runs/latest/summary.json').suites[0].arms[0]).toMatchObject({
    planned: 5,
    valid: 2,
    invalid: 3,
    mean: 1,
  })
})

test('what an agent makes a healthy verifier do is scored; a reward out of range is not', async () => {
  const writes = (text: string, file = 'reward.json') => `echo 'printf ${JSON.stringify(text)} > $1/${file}'`
  const { rewards, records, result } = await runScripts(
    {
      txt: writes('\\357\\273\\277 0.25\\r\\n', 'reward.txt'),
      metric: writes('{"accuracy": 0.5}'),
      high: writes('{"reward": 1.5}'),
      negative: writes('\\055\\061', 'reward.txt'),
      nan: writes('{"reward": NaN}'),
      bool: writes('{"reward": true}'),
      text: writes('{"reward": "0.5"}'),
      keyless: writes('{"a": 1, "b": 1}'),
      blank: writes('', 'reward.txt'),
      crash: 'echo exit 3',
      both: `${writes('0.75', 'reward.txt')}; echo exit 1`,
      crashed: `${writes('1', 'reward.txt')}; exit 9`,
    },
    {
      task: {
        'tests/test.sh': 'bash /workspace/output.md /logs/verifier',
        'solution/solve.sh': `echo 'echo 1 > $1/reward.txt' > output.md`,
      },
    },
  )
  expect(rewards).toEqual({
    txt: 0.25,
    metric: 0.5,
    high: null,
    negative: null,
    nan: 0,
    bool: 0,
    text: 0,
    keyless: 0,
    blank: 0,
    crash: 0,
    both: 0.75,
    crashed: 1,
  })
  expect(records.high.evaluation.invalid_reason?.code).toBe('reward_out_of_range')
  expect(records.crash.evaluation.output_fault).toBe(
    'the verifier exited with 3 and wrote no reward.json or reward.txt',
  )
  expect(records.crashed.outcome).toMatchObject({ exit_code: 9, model_completion: null, provider_error: null })
  expect(result.exitCode).toBe(1)
})

test.for([
  'import sys, argparse\np = argparse.ArgumentParser(); p.add_argument("--input"); p.add_argument("--output"); a = p.parse_args()\nopen(a.output, "w").write(str(int("42" in open(a.input).read())))',
  'import sys\nif len(sys.argv) == 2: open("/logs/verifier/reward.json", "w").write(str(int("42" in open(sys.argv[1] + "/output.md").read())))',
])('a lone verify.py runs by either convention: %#', async (script, { skip }) => {
  needs(skip, 'python3')
  const { rewards } = await runScripts(
    { right: 'echo 42', wrong: 'echo 7' },
    { task: { 'tests/test.sh': '', 'tests/verify.py': script } },
  )
  expect(rewards).toEqual({ right: 1, wrong: 0 })
})

test('the final text becomes the declared answer file, and its references are mended', async () => {
  const { records, project } = await runScripts(
    {
      text: 'wc -c > size; echo " P-101, P-102, P-103 and TK-9O "',
      file: 'mkdir out; printf "TK-90 \\377" > out/answer.md; echo chatter',
    },
    {
      suite: { answer_file: '/workspace/out/answer.md' },
      task: {
        'task.toml': '[canonical_refs]\na = "P-101"\nb = "P-102"\ntank = "TK-90"\n',
        'instruction.md': `Read /workspace/in.csv. Write to /workspace/out/answer.md. Keep notes in /workspace/notes.md.\n${'x'.repeat(140_000)}`,
        'environment/in.csv': 'a',
      },
    },
  )
  expect(project.trialFile(records.text, 'output/out/answer.md')).toBe('P-101, P-102, P-103 and TK-90')
  expect(Number(project.trialFile(records.text, 'output/size'))).toBeGreaterThan(140_000)
  expect(records.file.artefacts.find(({ role }) => role === 'output')).toMatchObject({
    path: 'output/out/answer.md',
    bytes: 7,
  })
  expect(records.text.frozen.answer_file).toEqual({ path: 'out/answer.md', written_by: 'runner', mended: 1 })
  expect(records.file.frozen.answer_file).toBeNull()
})

test('mending never changes a reference, and a second pass changes nothing', () => {
  const token = fc.stringMatching(/^[PQ]-[01]{2,3}$/)
  fc.assert(
    fc.property(fc.array(token, { minLength: 1 }), fc.array(token), (refs, words) => {
      const { text } = normaliseRefs(words.join(' '), refs)
      for (const [index, word] of words.entries()) if (refs.includes(word)) expect(text.split(' ')[index]).toBe(word)
      expect(normaliseRefs(text, refs).substitutions).toEqual([])
    }),
    { seed: 1 },
  )
})

test('only whole, absolute paths are rewritten', () => {
  const rewrite = (text) => relocate(text, { '/tests': '/T' })
  const kept = [
    'a/tests',
    './tests',
    '$DIR/tests',
    '"$DIR"/tests',
    '$(dirname $0)/tests',
    '/tests2',
    '/tests.py',
    'f"{x}/tests"',
  ]
  expect(kept.map(rewrite)).toEqual(kept)
  expect(['cd /tests', 'f"/tests/a"', 'X=/tests;', '{X:-/tests}', 'in /tests.'].map(rewrite)).toEqual([
    'cd /T',
    'f"/T/a"',
    'X=/T;',
    '{X:-/T}',
    'in /T.',
  ])
})
