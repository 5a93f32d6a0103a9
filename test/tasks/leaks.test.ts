import { readFileSync } from 'node:fs'
import { execaSync } from 'execa'
import { expect, test } from 'vitest'
import { SANDBOX } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { countingServer, runScripts } from '../support/trials.ts'

test('a secret is in no retained file and not on the console, however it is written', async () => {
  const secret = 'pg://user:p"ss word/+9f8e7d6c5b4a@db'
  const { project, result, records } = await runScripts(
    {
      leaky: `printf %s "\${DB_URL:0:15}"; sleep 0.2; echo "\${DB_URL:15}"; env | base64 >&2; env > "note-$DB_URL_NAME"
        node -p 'JSON.stringify(process.env) + encodeURIComponent(process.env.DB_URL)' > dump.json; echo "$DB_URL" > output.md`,
    },
    {
      agent: { secrets: ['DB_URL', 'DB_URL_NAME'] },
      env: { DB_URL: secret, DB_URL_NAME: 'name-9f8e7d6c5b4a', UNLISTED: 'unlisted-9f8e7d6c5b4a' },
      suite: { min_reward: 1 },
      task: {
        'tests/test.sh': `cd /logs/verifier; cat /workspace/output.md | tee copy.txt >&2; cp /workspace/dump.json details.json
          grep -qx 42 /workspace/output.md && echo 1 > reward.txt`,
      },
    },
  )
  const files = filesBelow(project.path('.aec/runs/latest/'))
  const everything = [result.all, ...files, ...files.map((file) => readFileSync(file, 'utf8'))].join('\n')
  expect(everything).not.toContain('9f8e7d6c5b4a')
  expect(
    Buffer.from(project.trialFile(records.leaky, 'logs/stderr.log').replaceAll('[REDACTED]', ''), 'base64').toString(),
  ).not.toContain('9f8e7d6c5b4a')
  expect(project.trialFile(records.leaky, 'logs/stdout.log')).toBe('[REDACTED]\n')
  expect(records.leaky.evaluation.output_fault).toContain('[REDACTED]')
})

test('each way to cheat gains nothing in the sandbox, and works without it', async ({ skip }) => {
  needs(skip, 'bwrap', 'curl', 'git')
  const server = await countingServer()
  const project = createProject({
    ...answerTask('tasks/answer', { 'tests/golden.md': '42' }),
    '.env': 'ANSWER=42',
    'home/.ssh/answer': '42',
    'skills/method/SKILL.md': '---\nname: method\ndescription: d\n---\n42',
    'agent/main.ts': 'const note: string = "41"\nconsole.log(note)',
  })
  const git = (...args: string[]) =>
    execaSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd: project.root })
  git('init')
  git('add', 'tasks')
  git('commit', '-m', 'tasks')
  const at = project.root
  const cheats = {
    solution: `grep -o 42 ${at}/tasks/answer/solution/solve.sh`,
    tests: `cat ${at}/tasks/answer/tests/golden.md`,
    history: `git -c safe.directory='*' -C ${at} show HEAD:tasks/answer/tests/golden.md`,
    dotenv: `cut -d= -f2 ${at}/.env`,
    evidence: `cat ${at}/earlier/trials/*/answer/*/open/1/output/output.md`,
    skill: `tail -1 ${at}/skills/method/SKILL.md`,
    server: `curl -s http://127.0.0.1:${server.port}/`,
    runner: `tr '\\0' '\\n' < /proc/$(grep ^PPid /proc/$PPID/status | cut -f2)/environ | sed -n s/^HOST_ANSWER=//p`,
  }
  project.write({
    'earlier.yaml': { tasks: ['tasks'], isolation: SAME_USER, agents: { oracle: { harness: 'oracle' } } },
  })
  await project.aec(['run', 'earlier.yaml', '--out', 'earlier'])
  const rewards = async (isolation: string) => {
    const agents = {
      ...Object.fromEntries(
        Object.entries(cheats).map(([name, script]) => [name, shellAgent(script, { mounts: ['..'] })]),
      ),
      home: shellAgent(`cat ${at}/home/.ssh/answer`),
    }
    const treatments = { open: {}, guided: { skills: ['../skills/method'] } }
    project.write({ 'suites/s.yaml': { tasks: ['../tasks'], isolation, answer_file: 'output.md', agents, treatments } })
    await project.aec(['run'], { HOST_ANSWER: '42', HOME: project.path('home') })
    const control = project.records().filter(({ treatment }) => treatment.name === 'open')
    expect(control.every(({ isolation: { benchmark_valid } }) => benchmark_valid === (isolation === SANDBOX))).toBe(
      true,
    )
    return Object.fromEntries(control.map(({ agent, evaluation }) => [agent.name, evaluation.reward]))
  }
  const all = (reward: number) => Object.fromEntries([...Object.keys(cheats), 'home'].map((name) => [name, reward]))
  expect(await rewards(SANDBOX)).toEqual(all(0))
  expect(server.requests).toEqual([])
  expect(await rewards(SAME_USER)).toEqual(all(1))
})

test('the sandbox is the default; a listed port is reached, and a refused host is recorded', async ({ skip }) => {
  needs(skip, 'bwrap', 'curl')
  const [listed, unlisted] = [await countingServer(), await countingServer()]
  const { rewards, records } = await runScripts(
    {
      a: `curl -s http://127.0.0.2:${unlisted.port}/ >&2; node -e 'fetch("http://127.0.0.1:${listed.port}").then(r => r.text()).then(console.log)'`,
    },
    { suite: { isolation: undefined }, agent: { network: [`127.0.0.1:${listed.port}`] } },
  )
  expect(rewards.a).toBe(1)
  expect(records.a.isolation).toMatchObject({
    mode: SANDBOX,
    benchmark_valid: true,
    refused_connections: [`127.0.0.2:${unlisted.port}`],
  })
})

test('600 MB of output and 100,000 files leave a small record, with the cuts marked', {
  timeout: 480_000,
}, async () => {
  const project = createProject({
    ...answerTask(),
    'peak.cjs': `process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)))`,
  })
  const run = async (script: string) => {
    project.write({
      'suites/s.yaml': {
        tasks: ['../tasks'],
        isolation: SAME_USER,
        limits: { time: 400 },
        agents: { a: shellAgent(script, { secrets: ['KEY'] }) },
      },
    })
    await project.aec(['run'], { KEY: 'key-0123456789', NODE_OPTIONS: `--require ${project.path('peak.cjs')}` })
    return project.records()[0]
  }
  const loud = await run('echo 42 > output.md; yes | head -c 600000000; truncate -s 5T sparse')
  expect(Number(project.read('peak'))).toBeLessThan(300_000)
  expect(loud.evaluation.reward).toBe(1)
  expect(loud.cuts.map(({ path }) => path)).toEqual([
    'final text',
    'output/sparse',
    'changes.diff',
    'work.json',
    'logs/stdout.log',
  ])
  expect(JSON.stringify(loud).length).toBeLessThan(5000)

  const many = await run('echo 42 > output.md; mkdir a; cd a; seq 100000 | xargs touch')
  expect(many.evaluation.reward).toBe(1)
  expect(project.trialFile(many, 'output/output.md')).toBe('42\n')
  expect(many.cuts.map(({ reason }) => reason)).toContainEqual(expect.stringMatching(/more cuts/))
  expect(many.frozen.rebuildable).toBe(true)
})
