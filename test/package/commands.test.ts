import { once } from 'node:events'
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { has } from '../support/needs.ts'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

test("aec init adds nothing to a task of the user's, and knows of a repository and a lock file above", async () => {
  const project = createProject({ '.git/HEAD': '', 'yarn.lock': '', 'evals/tasks/example/task.toml': '' })
  const { stdout } = await execa('node', [`${repository}/dist/src/cli/main.js`, 'init'], { cwd: project.path('evals') })
  expect(stdout).not.toContain('wrote tasks/')
  expect(stdout).toContain(`move .github/workflows/aec.yml to ${project.root}`)
  expect(project.read('evals/.github/workflows/aec.yml')).toContain('yarn install')
})

test('aec init overwrites nothing, and says how to add the plugin to a config that exists', async () => {
  const own = {
    'vitest.config.ts': 'export default {}',
    'aec.config.yaml': 'concurrency: 2',
    'tasks/example/instruction.md': 'Mine.',
  }
  const project = createProject(own)
  const { stdout } = await project.aec(['init'])
  expect(Object.keys(own).map(project.read)).toEqual(Object.values(own))
  expect(stdout).toMatch(/wrote suites\/example.yaml[\s\S]*kept {2}aec.config.yaml[\s\S]*put aec\(\) in "plugins"/)
  expect(JSON.parse((await project.aec(['init', '--json'])).stdout).written).toEqual([])
})

test('a new task and a new world pass aec check', async () => {
  const project = createProject()
  await Promise.all([project.aec(['init', 'task', 'civil/pipe é']), project.aec(['init', 'world', 'main'])])
  const checks = await Promise.all(
    [['tasks'], ['worlds/main.ts', '--seeds', '20']].map((what) =>
      project.aec(['check', ...what, '--isolation', SAME_USER]),
    ),
  )
  expect(checks.map(({ stdout }) => stdout.split('\n').at(-1))).toEqual(['1 of 1 sound.', '20 of 20 sound.'])
  for (const args of [['world', 'main'], ['task', '../out'], ['task']])
    expect((await project.aec(['init', ...args])).exitCode).toBe(2)
})

test('aec doctor gives the fix for each fault', async () => {
  const agents = {
    fine: shellAgent('true'),
    keyless: shellAgent('true', { model: 'anthropic/claude-opus-5' }),
    gone: { harness: 'prime-agent', model: 'lab/m' },
  }
  const project = createProject({
    ...answerTask(),
    'suites/s.yaml': { tasks: ['../tasks', '../none'], isolation: SAME_USER, agents },
  })
  const { exitCode, stdout } = await project.aec(['doctor', '--json'])
  const checks = Object.fromEntries(
    JSON.parse(stdout).checks.map(({ subject, status, message }) => [subject, status === 'ok' ? status : message]),
  )
  expect(checks).toEqual({
    Node: 'ok',
    Vitest: 'ok',
    sandbox: has('bwrap') ? 'ok' : expect.stringContaining('apt-get install bubblewrap'),
    images: has('images') ? 'ok' : expect.any(String),
    'agent s/fine': 'ok',
    'agent s/keyless': expect.stringContaining('needs ANTHROPIC_API_KEY. Set it'),
    'agent s/gone': expect.stringContaining('"prime-agent" is not on PATH. Install it'),
    suites: expect.stringMatching(/^suites\/s.yaml:3:5: "..\/none" matches nothing[^\n]*$/),
  })
  expect(exitCode).toBe(1)
})

test('every command has help with an example', async () => {
  const project = createProject()
  const commandsOf = (help: string) =>
    [...(help.split('Commands:')[1] ?? '').matchAll(/^ {2}(?!help|aec)([a-z-]+)/gm)].map(([, name]) => name)
  const commands = commandsOf((await project.aec(['--help'])).stdout)
  expect(commands).toEqual(
    expect.arrayContaining([
      'run',
      'run-local',
      'plan',
      'check',
      'world',
      'merge',
      'gate',
      'compare',
      'worker',
      'init',
      'doctor',
    ]),
  )
  const paths = commands.flatMap((name) =>
    name === 'world'
      ? [
          [name, 'replay'],
          [name, 'play'],
        ]
      : [[name]],
  )
  for (const path of paths)
    expect((await project.aec([...path, '--help'])).stdout).toMatch(new RegExp(`Examples?:\\n +aec ${path.join(' ')}`))
})

test("aec check gives the solution the verifier's grants, and run-local is not judged by the default gate", async () => {
  const project = createProject({
    ...answerTask('tasks/answer', { 'solution/solve.sh': '[ "$LICENCE" ] && echo 42 > output.md' }),
    'aec.config.json': {
      defaults: { isolation: SAME_USER, verifier: { secrets: ['LICENCE'] }, gate: { control: 'other' } },
    },
  })
  for (const args of [
    ['check', 'tasks'],
    ['run-local', 'tasks', '--harness', 'noop'],
  ]) {
    const { exitCode, all } = await project.aec(args, { LICENCE: 'l-12345' })
    expect(exitCode, all).toBe(0)
  }
})

test('aec check grants each host that --network names', async ({ skip }) => {
  skip(!has('bwrap') || !has('curl'), 'needs bubblewrap and curl')
  const server = createServer((_, response) => response.end('42')).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  const host = `127.0.0.1:${server.address().port}`
  const project = createProject(
    answerTask('tasks/answer', { 'solution/solve.sh': `curl -s --noproxy '' http://${host} > output.md` }),
  )
  const check = async (...flags) => (await project.aec(['check', 'tasks', '--no-internet', ...flags])).exitCode
  expect(await Promise.all([check('--network', host, '--network', '127.0.0.1:1'), check()])).toEqual([0, 1])
})

test('with no sandbox, what aec init wrote starts no agent, and its advice works', async ({ skip }) => {
  if (process.platform !== 'linux') skip('only on Linux does the sandbox depend on PATH')
  const project = createProject()
  mkdirSync(project.path('bin'))
  symlinkSync(process.execPath, project.path('bin/node'))
  for (const name of readdirSync('/usr/bin').filter((name) => !['bwrap', 'node'].includes(name)))
    symlinkSync(`/usr/bin/${name}`, project.path(`bin/${name}`))
  const aec = (...args) =>
    execa(process.execPath, [`${repository}/dist/src/cli/main.js`, ...args], {
      cwd: project.root,
      env: { PATH: project.path('bin') },
      reject: false,
    })
  const { stdout } = await aec('init')
  expect(stdout).toContain('apt-get install bubblewrap')
  expect(await aec('run')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('apt-get install bubblewrap') })
  expect(project.exists('.aec/runs')).toBe(false)
  const [, advised] = stdout.match(/starts no model: npx aec (.*)/)
  expect((await aec(...advised.split(' '))).stdout).toContain('1 of 1 sound')
})
