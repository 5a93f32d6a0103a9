import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { execaSync } from 'execa'
import { describe, expect, test } from 'vitest'
import { recordSchema } from '../../src/contracts/record.ts'
import { violations } from '../../src/input/validate.ts'
import { MODES, needsMode, SANDBOX } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const passIf = (test: string) => `r=0; ${test} && r=1; echo $r > /logs/verifier/reward.txt`
const unsolved = (test: string) => ({ 'tests/test.sh': passIf(test), 'solution/solve.sh': '' })

test('the final text goes only into a declared answer file, and only where the agent left none', async () => {
  const scripts = {
    silent: 'true',
    says: 'echo 42',
    blank: 'touch output.md; echo 42',
    link: 'ln -s gone output.md; echo 42',
  }
  const declared = await runScripts(scripts)
  expect(declared.rewards).toEqual({ silent: 0, says: 1, blank: 0, link: 0 })
  expect(declared.project.trialFile(declared.records.blank, 'output/output.md')).toBe('')
  expect(violations(recordSchema, declared.records.says)).toEqual([])
  const { rewards, records } = await runScripts({ says: scripts.says }, { suite: { answer_file: undefined } })
  expect([rewards.says, records.says.artefacts.filter(({ role }) => role === 'output')]).toEqual([0, []])
})

describe.each(MODES)('%s', (isolation) => {
  needsMode(isolation)

  test('a repository with installed dependencies works for the agent, and hidden tests grade it', async ({ skip }) => {
    needs(skip, 'git', 'npm')
    const project = createProject({
      'tasks/shop/task.toml': '',
      'tasks/shop/instruction.md': 'Make sum() add.',
      'tasks/shop/solution/solve.sh': 'sed -i "s/a - b/a + b/" sum.js',
      'tasks/shop/tests/sum.test.js': "require('assert').equal(require('./sum')(2, 3), 5)",
      'tasks/shop/tests/test.sh': passIf(
        '[ "$(git diff --name-only)" = sum.js ] && cp /tests/sum.test.js . && npm test',
      ),
      'tasks/shop/environment/package.json': { type: 'commonjs', scripts: { test: 'runner sum.test.js' } },
      'tasks/shop/environment/sum.js': 'module.exports = (a, b) => a - b\n',
      'tasks/shop/environment/sum.test.js': "console.log('zero is', require('./sum')(0, 0))",
      'tasks/shop/environment/.gitignore': 'node_modules',
      'tasks/shop/environment/Dockerfile': 'FROM scratch',
      'tasks/shop/environment/.dockerignore': 'node_modules\n.git',
      'tasks/shop/environment/node_modules/runner/cli.js': "#!/usr/bin/env node\nrequire('./lib.js')",
      'tasks/shop/environment/node_modules/runner/lib.js': "require(require('path').resolve(process.argv[2]))",
    })
    const cwd = project.path('tasks/shop/environment')
    const git = (...args) => execaSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd })
    mkdirSync(`${cwd}/node_modules/.bin`)
    symlinkSync('../runner/cli.js', `${cwd}/node_modules/.bin/runner`)
    for (const command of ['init', 'add .', 'commit -m first']) git(...command.split(' '))
    const agents = {
      right: shellAgent('git status --short; sed -i "s/a - b/a + b/" sum.js; git diff | tail -1; npm test | tail -1'),
      wrong: shellAgent(`echo "// no" >> sum.js; git config core.fsmonitor 'echo ran >&2; false'`),
    }
    project.write({ 'suites/s.yaml': { tasks: ['../tasks'], isolation, environment: 'host', agents } })
    await project.aec(['run'])
    const [right, wrong] = project.records()
    expect([right.evaluation.reward, wrong.evaluation.reward]).toEqual([1, 0])
    expect(project.trialFile(right, 'logs/stdout.log')).toBe('+module.exports = (a, b) => a + b\nzero is 0\n')
    expect(project.trialFile(wrong, 'logs/verifier/stderr.log')).not.toMatch(/^ran/m)

    const digest = async () =>
      JSON.parse((await project.aec(['run', '--json', '--resume'])).stdout) && project.records()[0].task.digest
    for (const command of ['gc -q', 'status']) git(...command.split(' '))
    expect(await digest()).toBe(right.task.digest)
    git('branch', 'other')
    git('apply', project.path(`.aec/runs/latest/trials/${right.trial_id}/changes.diff`))
    expect(git('diff', '--shortstat').stdout).toContain('1 file changed, 1 insertion(+), 1 deletion(-)')
    git('checkout', '.')
    expect(await digest()).not.toBe(right.task.digest)
  })

  test('no link leads a verifier to its own tests, and others lead where they led', async () => {
    const hidden = createProject({ answer: '42' })
    const data = createProject({ answer: '42' })
    const isSandbox = isolation === SANDBOX
    const tests = isSandbox ? '/tests' : '$(dirname "$PWD")/../placed'
    const forbidden = {
      direct: `ln -s ${tests}/golden output.md`,
      chain: `ln -s ${tests} d; ln -s d/golden output.md`,
      process: 'ln -s /proc/self/root/tests/golden output.md',
      ...(isSandbox && {
        above: 'ln -s .. d; ln -s d/tests/golden output.md',
        unmade: 'ln -s later/../../tests/golden output.md',
        viaHome: 'ln -s /tests/golden ~/a; ln -s ~/a output.md',
        scratch: 'ln -s /tmp/copy output.md',
        mount: `ln -s ${hidden.path('answer')} output.md`,
      }),
    }
    const allowed = {
      home: 'echo 42 > ~/a; ln -s ~/a output.md',
      temporary: 'f=$(mktemp); echo 42 > $f; ln -s $f output.md',
      artifacts: 'echo 42 > a; ln -s a b; ln -s "$PWD/b" output.md',
      granted: `ln -s ${data.path('answer')} output.md`,
    }
    const { rewards, records, project } = await runScripts(
      { ...forbidden, ...allowed },
      {
        suite: { isolation, verifier: { mounts: [hidden.root] } },
        agent: { mounts: [data.root] },
        task: {
          'tests/golden': '42',
          'tests/test.sh': `mkdir later; ${isSandbox ? 'cp /tests/golden /tmp/copy' : ''}\n${passIf('grep -qx 42 output.md')}`,
        },
      },
    )
    const all = (scripts, value) => Object.fromEntries(Object.keys(scripts).map((name) => [name, value]))
    expect(rewards).toEqual({ ...all(forbidden, 0), ...all(allowed, 1) })
    for (const name of Object.keys(forbidden))
      expect(records[name].cuts.map(({ reason }) => reason).join()).toContain('left dangling')
    const links = execaSync('find', [project.path('.aec/runs/latest/trials/'), '-type', 'l', '-printf', '%l ']).stdout
    expect(links.trim()).toBe('a a')
  })

  test("a verifier gets the agent's trajectory, final text and artifacts, also when it runs again", async () => {
    const project = createProject({ launches: '' })
    const checks =
      'grep -q "all done" /logs/agent/final.txt && grep -q ATIF-v1.*session_id /logs/agent/trajectory.json && grep -q "all done" /logs/agent/trajectory.json && [ -s /logs/artifacts/a ]'
    project.write({
      ...answerTask('tasks/t', {
        ...unsolved(checks),
        'instruction.md': 'echo x > /logs/artifacts/a; echo all" "done',
      }),
      'suites/s.yaml': { tasks: ['../tasks'], isolation, agents: { a: shellAgent('eval "$(cat)"') } },
    })
    await project.aec(['run'])
    const [first] = project.records()
    expect([first.evaluation.reward, project.trialFile(first, 'artifacts/a')]).toEqual([1, 'x\n'])
    project.write({ 'tasks/t/tests/test.sh': `${passIf(checks)} # edited` })
    await project.aec(['run', '--resume'])
    expect(project.records()).toMatchObject([
      { attempt: 2, evaluation: { reward: 1 }, timing: { started_at: first.timing.started_at } },
    ])
  })

  test("Python loads the agent's modules only for tests that ask, and never its plugins", async ({ skip }) => {
    needs(skip, 'python3')
    const discover =
      'import importlib.metadata as m; [e.load() for d in m.distributions() for e in d.entry_points if e.group == "demo"]'
    const script = [
      `python3 -c '${discover}'`,
      // The standard library tries these, in case it runs on another system.
      "python3 -c 'import subprocess, copy, mimetypes'",
      'python3 -c \'import calc; from unittest import mock; mock.patch("other.x").start()\'',
      'python3 -m calc',
    ].join(' && ')
    const plant = (name) => `echo 'raise SystemExit(1)' > ${name}.py`
    const { rewards } = await runScripts(
      {
        a: `echo 'import helper' > calc.py; touch helper.py; echo x=1 > other.py; ${['plugin', 'msvcrt', 'org', '_winapi', 'winreg'].map(plant).join('; ')}
          mkdir p-1.dist-info; echo 'Name: p' > p-1.dist-info/METADATA; printf '[demo]\\np = plugin\\n' > p-1.dist-info/entry_points.txt`,
      },
      { suite: { isolation, tasks: [{ path: '../tasks', check: false }] }, task: unsolved(script) },
    )
    expect(rewards.a).toBe(1)
  })
})

describe('in a sandbox', () => {
  needsMode(SANDBOX)

  test('temporary files reach the verifier, and a task that needs a live server is refused before any agent', async () => {
    const project = createProject({
      ...answerTask('tasks/tmp', unsolved('[ -e /tmp/a -a -e /var/tmp/b -a -z "$(ls $TMPDIR)" ]')),
      ...answerTask('tasks/server', unsolved('(: <> /dev/tcp/127.0.0.1/8123)')),
      'suites/s.yaml': { tasks: ['../tasks'], agents: { a: shellAgent('touch /tmp/a /var/tmp/b') } },
    })
    await project.aec(['run'])
    const [server, tmp] = project.records()
    expect(tmp.evaluation.reward).toBe(1)
    expect([server.evaluation.invalid_reason.message, server.sessions]).toEqual([
      expect.stringContaining('a server that an agent leaves is ended'),
      [],
    ])
  })

  test('a run that is killed leaves no overlay mounted', async () => {
    const files = Object.fromEntries(Array.from({ length: 80 }, (_, index) => [`environment/${index}`, 'x']))
    const suite = { tasks: ['../tasks'], agents: { a: shellAgent('touch started; sleep 600') } }
    const project = createProject({ ...answerTask('tasks/t', files), 'suites/s.yaml': suite, 'tmp/.keep': '' })
    const TMPDIR = project.path('tmp')
    const running = project.aec(['run'], { TMPDIR })
    await expect.poll(() => filesBelow(TMPDIR).some((file) => file.endsWith('/started'))).toBe(true)
    expect(readFileSync('/proc/self/mounts', 'utf8').includes(TMPDIR)).toBe(process.getuid() === 0)
    running.kill('SIGKILL')
    await running
    await expect.poll(() => readdirSync(TMPDIR)).toEqual(['.keep'])
  })

  test('a used copy keeps nothing of the last trial, not even on its folders', async ({ skip }) => {
    needs(skip, 'python3')
    const files = Object.fromEntries(Array.from({ length: 80 }, (_, index) => [`environment/d/${index}`, 'x']))
    // No overlay can have so long a path, so root gets copies too.
    files[`environment/${'n'.repeat(250)}`] = 'x'
    const script = `python3 -c 'import os, mmap
print(os.listxattr("d"), os.listxattr("."), os.listxattr("d/1"), open("d/2").read(), os.listdir("/tmp"), os.stat("d/3").st_ino)
with open("d/2", "r+b") as f: m = mmap.mmap(f.fileno(), 0); m[0]; m[0] = 89
for path in ("d", ".", "d/1"):
    try: os.setxattr(path, "user.note", b"42")
    except OSError: pass' >&2; touch /tmp/note`
    for (const TMPDIR of [undefined, '/dev/shm']) {
      const suite = { isolation: SANDBOX, repetitions: 3 }
      const { project } = await runScripts({ a: script }, { suite, task: files, env: { TMPDIR, AEC_CONCURRENCY: '1' } })
      const seen = project.records().map((record) => project.trialFile(record, 'logs/stderr.log'))
      // One inode throughout shows that the copy was used again.
      expect(seen).toEqual(Array(3).fill(seen[0]))
      expect(seen[0]).toMatch(/^\[\] \[\] \[\] x \[\] \d+/)
    }
  })
})

test('an install does not push the work out of the evidence, and all of it can be scored again', async () => {
  const install = (folder) => `mkdir -p ${folder}; (cd ${folder}; seq 3000 | split -l1 -a4)`
  const { project, records } = await runScripts({
    a: `${install('api/.venv/lib')}; ${install('app/deps')}; echo 1 > api/z.py; echo 2 > app/z.js`,
  })
  expect(['api/z.py', 'app/z.js'].map((path) => project.trialFile(records.a, `output/${path}`))).toEqual(['1\n', '2\n'])
  project.write({
    'tasks/answer/tests/test.sh': passIf('[ ! -d api ] || [ $(cat api/.venv/lib/* app/deps/* | wc -l) = 6000 ]'),
  })
  await project.aec(['run', '--resume'])
  expect(project.records()).toMatchObject([
    { evaluation: { reward: 1 }, timing: { started_at: records.a.timing.started_at } },
  ])
})

test('a secret reaches neither the diff nor the packed work, in a text or a binary file', async ({ skip }) => {
  needs(skip, 'git')
  const { project, records } = await runScripts(
    {
      a: 'printf "\\0%s" $KEY > binary; echo $KEY > text; mkdir .git; echo $KEY > .git/config',
    },
    { agent: { secrets: ['KEY'] }, env: { KEY: 'key-0123456789' } },
  )
  expect(records.a.frozen.rebuildable).toBe(false)
  expect(filesBelow(project.path('.aec/runs/latest/')).filter((file) => file.endsWith('work.gz'))).toEqual([])
  execaSync('git', ['apply', project.path(`.aec/runs/latest/trials/${records.a.trial_id}/changes.diff`)], {
    cwd: project.root,
  })
  expect([project.read('binary'), project.read('text')]).toEqual(['\0[REDACTED]', '[REDACTED]\n'])
})

test("a package's links out are followed, and a read-only or CRLF checkout of it still works", async () => {
  const project = createProject({
    ...answerTask('tasks/t', {
      'tests/test.sh': `${passIf('grep -qx 42 output.md')}\r\n`,
      'solution/solve.sh': '',
      'environment/run.sh': '#!/bin/sh\r\ncat data/n alias >> log && head -1 log > output.md\r\n',
    }),
    'tasks/t/environment/log': '',
    'tasks/t/environment/workspace/nested': 'x',
    'shared/n': '42\n',
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      agents: { a: shellAgent('$PWD/run.sh; stat -c "%N %a" data alias log') },
    },
  })
  symlinkSync('../../../shared', project.path('tasks/t/environment/data'))
  symlinkSync('workspace/nested', project.path('tasks/t/environment/alias'))
  for (const file of ['task.toml', 'environment/log']) chmodSync(project.path('tasks/t', file), 0o444)
  const { exitCode, stderr } = await project.aec(['run'])
  expect(exitCode, stderr).toBe(0)
  const [record] = project.records()
  expect(record.evaluation.reward).toBe(1)
  expect(project.trialFile(record, 'logs/stdout.log')).toMatch(/^'data' 7\d\d\n'alias' -> 'nested' 777\n'log' 644\n$/)
  symlinkSync('../tests', project.path('tasks/t/environment/peek'))
  expect((await project.aec(['plan'])).stderr).toContain('environment/peek: is a link into tests/')
  expect(readFileSync(project.path('tasks/t/environment/log'), 'utf8')).toBe('')
})
