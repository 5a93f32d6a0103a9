import { execaSync } from 'execa'
import { expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const SKILL = '---\nname: method\ndescription: d\n---\nThe code word is 42.\n'
const LIST = 'find . -mindepth 1 -type f | LC_ALL=C sort | xargs >&2'

test('what a task declares and cannot have refuses it by name, nothing is spent on it, and the others run', async () => {
  const refused = {
    user: [{ 'task.toml': '[agent]\nuser = "nobody"' }, /"environment: image".*"agent.user"/],
    history: [{ 'trajectory.json': '{}' }, /"trajectory.json"/],
    rules: [{ 'tests/.harborignore': 'a' }, /".harborignore"/],
    tools: [{ 'task.toml': '[[environment.mcp_servers]]\nname = "n"\nurl = "http://n"' }, /"environment.mcp_servers"/],
    gpus: [{ 'task.toml': '[environment]\ngpus = 1' }, /"environment.gpus"/],
    workdir: [{ 'task.toml': '[environment]\nworkdir = "/etc/app"' }, /"environment.workdir"/],
    refs: [{ 'task.toml': '[canonical_refs]\na = "P-1"' }, /"canonical_refs".*"answer_file"/],
    sidecar: [{ 'environment/docker-compose.yaml': 'services: { db: { image: x } }' }, /"services.db"/],
    ban: [{ 'task.toml': '[environment]\nallow_internet = false' }, /bans the network/],
  }
  const project = createProject({
    launches: '',
    ...answerTask('tasks/sound', { 'task.toml': '[environment]\ngpus = 0\nmcp_servers = []' }),
    ...answerTask('more/hosted', { 'environment/Dockerfile': 'FROM x\nWORKDIR /app' }),
    ...answerTask('more/online'),
  })
  for (const [name, [files]] of Object.entries(refused)) project.write(answerTask(`tasks/${name}`, files))
  const a = shellAgent(`echo >> ${project.path('launches')}; echo 42 > output.md`, { network: ['example.invalid'] })
  const tasks = [
    { path: '../tasks', environment: 'host' },
    { path: '../more/hosted', environment: 'host' },
    { path: '../more/online', internet: true },
  ]
  project.write({ 'suites/s.yaml': { tasks, isolation: SAME_USER, agents: { a } } })
  expect((await project.aec(['plan'])).all).toContain('not run: gpus')
  expect((await project.aec(['run'])).exitCode).toBe(1)
  const outcomes = project
    .records()
    .map(({ task, evaluation }) => [task.id, evaluation.reward ?? evaluation.invalid_reason])
  const refusal = (pattern) => ({ code: 'task_refused', message: expect.stringMatching(pattern) })
  expect(Object.fromEntries(outcomes)).toEqual({
    ...Object.fromEntries(Object.entries(refused).map(([name, [, pattern]]) => [name, refusal(pattern)])),
    online: 1,
    sound: 1,
    hosted: 1,
  })
  expect(project.read('launches')).toHaveLength(3)
  const flags = ['more/hosted', '--isolation', SAME_USER]
  expect((await project.aec(['check', ...flags])).all).toMatch(/runs in (an|its) image/)
  expect((await project.aec(['check', ...flags, '--environment', 'host'])).exitCode).toBe(0)
  expect(
    JSON.parse((await project.aec(['run-local', ...flags, '--harness', 'oracle', '--json'])).stdout).evaluation.reward,
  ).toBe(1)
})

test.for(['../x', 'a/../../x', 'out/', '.'])('an answer_file of %s is a configuration error', async (answer_file) => {
  await expect(runScripts({ a: 'true' }, { suite: { answer_file } })).rejects.toThrow(
    /s\.yaml:\d+:\d+: "answer_file" must be the path of a file/,
  )
})

test('with no solution, a verifier that lacks a tool is refused whatever the instruction says, unless check is false', async () => {
  const task = (folder, verifier) =>
    answerTask(folder, {
      'instruction.md': 'Write rare-runner.',
      'solution/solve.sh': '',
      'tests/test.sh': `${verifier}; echo 0 > /logs/verifier/reward.txt`,
    })
  const project = createProject({
    ...task('tasks/command', 'rare-runner'),
    ...task('tasks/logged', 'sh -c rare-runner > /logs/verifier/out.txt 2>&1'),
    ...task('tasks/module', `"${process.execPath}" -e 'require("rare-runner")'`),
    ...task('tasks/file', 'cat output.md'),
    ...task('more/vouched', 'rare-runner'),
    'suites/s.yaml': {
      tasks: ['../tasks', { path: '../more', check: false }],
      isolation: SAME_USER,
      agents: { a: shellAgent('true') },
    },
  })
  await project.aec(['run'])
  const lacks = expect.stringMatching(/lacks a command or a module.*"check: false"[\s\S]*rare-runner/)
  const outcomes = project.records().map(({ task, evaluation }) => [task.id, evaluation.invalid_reason?.message ?? 0])
  expect(Object.fromEntries(outcomes)).toEqual({ command: lacks, logged: lacks, module: lacks, file: 0, vouched: 0 })
})

test("a package stages neither its image's recipe, nor what .dockerignore hides, nor its skills", async () => {
  const paths = [
    'answer.txt',
    'keys/private',
    'keys/public',
    'a.log',
    'd/b.log',
    'Dockerfile',
    'skills/k/SKILL.md',
    'skills/list.py',
  ]
  const task = {
    'environment/.dockerignore': '# a\r\n/answer.txt\r\nkeys/\r\n!keys/public\r\n*.log\r\n',
    ...Object.fromEntries(paths.map((path) => [`environment/${path}`, 'x'])),
  }
  const { project, records } = await runScripts({ a: LIST }, { task, suite: { environment: 'host' } })
  expect(project.trialFile(records.a, 'logs/stderr.log')).toBe('./d/b.log ./keys/public ./skills/list.py\n')
})

test("what a treatment names is in no arm's workspace, wherever it lies, and one in git history refuses the task", async ({
  skip,
}) => {
  needs(skip, 'git')
  const task = {
    'environment/.claude/skills/method/SKILL.md': SKILL,
    'environment/docs/copy/SKILL.md': SKILL,
    'environment/docs/plan.md': 'Say 42.',
    'environment/docs/data.md': 'data',
  }
  const treatments = {
    open: {},
    guided: { skills: ['{task}/environment/.claude/skills/*'], instruction_file: '{task}/environment/docs/plan.md' },
  }
  const { project } = await runScripts({ a: LIST }, { task, suite: { treatments } })
  expect(project.records().map((record) => project.trialFile(record, 'logs/stderr.log'))).toEqual(
    Array(2).fill('./docs/data.md\n'),
  )
  const cwd = project.path('tasks/answer/environment')
  for (const command of ['init', 'add .', 'commit -m first', 'gc'])
    execaSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...command.split(' ')], { cwd })
  await project.aec(['run'])
  expect(project.records()[0].evaluation.invalid_reason).toMatchObject({
    code: 'task_refused',
    message: expect.stringContaining('git history'),
  })
})

test("task.toml's variables reach their programs, and read only granted secrets", async () => {
  const project = createProject({
    ...answerTask('tasks/sound', {
      'task.toml': `[verifier.env]\nWANT = "42"\nOTHER = "\${AMBIENT:-none}"\n[solution.env]\nSAY = "42"\n[environment]\nworkdir = "/app"`,
      'solution/solve.sh': 'echo $SAY > /app/o.txt',
      'tests/test.sh': 'r=0; [ "$(cat /app/o.txt) $OTHER" = "$WANT none" ] && r=1; echo $r > /logs/verifier/reward.txt',
    }),
    ...answerTask('tasks/keyed', {
      'task.toml': `[verifier.env]\nKEY = "\${AMBIENT}"\n`,
      'tests/test.sh': 'r=0; [ "$KEY" = k-123 ] && r=1; echo $r > /logs/verifier/reward.txt',
    }),
    'suites/s.yaml': {
      tasks: ['../tasks/keyed'],
      isolation: SAME_USER,
      verifier: { secrets: ['AMBIENT'] },
      agents: { oracle: { harness: 'oracle' } },
    },
  })
  const env = { AMBIENT: 'k-123' }
  const check = (name) => project.aec(['check', `tasks/${name}`, '--isolation', SAME_USER], env)
  const sound = await check('sound')
  expect(sound.exitCode, sound.all).toBe(0)
  expect((await check('keyed')).stdout).toContain('lacks: the secret AMBIENT')
  await project.aec(['run'], env)
  expect(project.records()).toMatchObject([{ evaluation: { reward: 1 } }])
})
