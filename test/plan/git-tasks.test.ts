import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { answerTask, createProject, shellAgent } from '../support/project.ts'

/** A project beside a repository, `bench`, whose first commit has the task `one` and the tag `v1`, and whose second adds `two`. */
async function setUp() {
  const project = createProject(answerTask('bench/tasks/one'))
  const git = async (...args: string[]) =>
    (
      await execa('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], {
        cwd: project.path('bench'),
      })
    ).stdout
  const commit = async () => {
    await git('add', '.')
    await git('commit', '-m', 'More')
    return git('rev-parse', 'HEAD')
  }
  await git('init', '-b', 'main')
  const first = await commit()
  await git('tag', '-a', '-m', 'One', 'v1')
  project.write(answerTask('bench/tasks/two'))
  await commit()
  const aec = (args: string[]) => project.aec(args, { AEC_CACHE_DIR: project.path('cache') })
  const run = (entry: object, agent: object = { harness: 'oracle' }) => {
    project.write({ 'suites/git.yaml': { tasks: [{ git: '../bench', ...entry }], agents: { agent } } })
    return aec(['run'])
  }
  const rewards = () =>
    Object.fromEntries(project.records().map(({ task, evaluation }) => [task.id, evaluation.reward]))
  return { project, first, commit, aec, run, rewards }
}

test('a commit is fetched once, also by runs side by side, and then needs no server', async () => {
  const { project, first, aec, run, rewards } = await setUp()
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ['daemon', '--inetd', '--export-all', `--base-path=${project.root}`]
    spawn('git', args, { stdio: [socket, socket, 'ignore'] }).on('exit', () => socket.destroy())
  }).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  const entry = { git: `git://127.0.0.1:${server.address().port}/bench`, ref: first, path: 'tasks' }
  for (const { exitCode, all } of await Promise.all([run(entry), run(entry)])) expect(exitCode, all).toBe(0)
  expect(readdirSync(project.path('cache/git'))).toHaveLength(1)
  server.close()
  expect((await run(entry)).exitCode).toBe(0)
  expect(rewards()).toEqual({ one: 1 })

  expect((await aec(['clean', '--only', 'cache', '--older-than', '0'])).stdout).toContain('Removed 1 git source')
  expect(await run(entry)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/git\.yaml:2.*git cannot fetch git:/),
  })
})

test('a tag or a branch gives its commit of today, and says how to keep it', async () => {
  const { first, run, rewards } = await setUp()
  expect((await run({ ref: 'v1' })).all).toContain(`write "ref: ${first}"`)
  expect(rewards()).toEqual({ one: 1 })
  await run({ ref: 'main', path: 'tasks/*' })
  expect(rewards()).toEqual({ one: 1, two: 1 })
})

test("an agent cannot read the repository's other tasks", async () => {
  const { project, run, rewards } = await setUp()
  const peek = `cat ${project.root}/cache/git/*/bench/tasks/two/solution/solve.sh && echo 42 > output.md || echo 41 > output.md`
  await run({ ref: 'main', path: 'tasks/one' }, shellAgent(peek, { mounts: ['../cache'] }))
  expect(rewards()).toEqual({ one: 0.5 })
})

test('a link out of the repository is refused', async () => {
  const { project, commit, run } = await setUp()
  project.write({ 'private.txt': 'mine', 'bench/tasks/one/environment/a.txt': 'a' })
  symlinkSync(project.path('private.txt'), project.path('bench/tasks/one/environment/b.txt'))
  const { exitCode, stderr } = await run({ ref: await commit() })
  expect([exitCode, stderr]).toEqual([
    2,
    expect.stringContaining('tasks/one/environment/b.txt is a link out of its repository'),
  ])
})

test('a bad entry is refused with its cause', async () => {
  const { run } = await setUp()
  const cases: [object, string][] = [
    [{ ref: '--upload-pack=touch' }, 'a whole commit id'],
    [{ ref: 'main', git: '--help' }, "a repository's URL"],
    [{ ref: 'main', git: 'http://me:token@127.0.0.1:1/x' }, 'no user or token'],
    [{}, '"git" needs "ref"'],
    [{ ref: 'abc123f' }, 'has no tag or branch "abc123f"'],
    [{ ref: 'main', path: '../..' }, 'must lie in the repository'],
    [{ ref: 'main', path: 'absent' }, '"absent" matches nothing'],
  ]
  for (const [entry, cause] of cases)
    expect(await run(entry)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) })
})
