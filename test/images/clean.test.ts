import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { asOrdinaryUser, imageProgram, MUSL } from '../support/images.ts'
import { answerTask, createProject, shellAgent } from '../support/project.ts'

const LONG_AGO = new Date(Date.now() - 40 * 86_400_000)

test('clean removes old free runs, and keeps what is new, live, paid, latest or behind a baseline', async () => {
  const suite = (agent, more = {}) => ({
    tasks: ['../tasks'],
    agents: { agent },
    isolation: 'development_same_user',
    ...more,
  })
  const solver = 'echo 42 > output.md'
  const passing = ['.aec/logs/old.log', '.aec/recordings/old.recording', '.aec/recordings/new.recording']
  const project = createProject({
    ...answerTask(),
    'suites/free.yaml': suite(shellAgent(solver)),
    'suites/paid.yaml': suite(shellAgent(solver, { secrets: ['KEY'] })),
    'suites/gated.yaml': suite(shellAgent(solver), { gate: { baseline: 'base.json' } }),
    'suites/slow.yaml': suite(shellAgent('sleep 300')),
    '.aec/runs/mine/notes.txt': 'not a run',
    ...Object.fromEntries(passing.map((file) => [file, 'text'])),
  })
  const env = { KEY: 'made-up-key', AEC_CACHE_DIR: project.path('cache') }
  const run = (name: string, suite: string, ...more: string[]) =>
    project.aec(['run', suite, '--out', `.aec/runs/${name}`, ...more], env)
  const runs = () => readdirSync(project.path('.aec/runs')).filter((name) => name !== 'latest')
  const live = run('live', 'slow')
  await expect.poll(() => project.exists('.aec/runs/latest')).toBe(true)
  await Promise.all([run('old', 'free'), run('new', 'free'), run('paid', 'paid'), run('gated', 'gated', '-u')])
  await run('last', 'free')
  for (const name of ['old', 'paid', 'gated', 'last', 'live'])
    utimesSync(project.path('.aec/runs', name, 'manifest.json'), LONG_AGO, LONG_AGO)

  const rehearsal = await project.aec(['clean', '--dry-run'], env)
  expect(rehearsal.stdout).toMatch(/runs\/old\n.*Would remove 1 run \(.*Would free \d/s)
  expect(runs()).toContain('old')
  const cleaned = await project.aec(['clean'], env)
  expect(cleaned.stdout).toMatch(/Kept 1 run: may have cost money; add --paid.*Freed \d/s)
  expect(runs()).toEqual(['gated', 'last', 'live', 'mine', 'new', 'paid'])
  await project.aec(['clean', '--paid', '--older-than', '0'], env)
  expect(runs()).toEqual(['gated', 'last', 'live', 'mine'])
  expect(passing.filter(project.exists)).toEqual(passing)
  live.kill('SIGINT')
  await live

  for (const file of passing.slice(0, 2)) utimesSync(project.path(file), LONG_AGO, LONG_AGO)
  await project.aec(['clean'], env)
  expect(passing.filter(project.exists)).toEqual(['.aec/recordings/new.recording'])
})

test("clean removes an unused image with its users' files, and never one in use", async ({ skip }) => {
  const project = createProject({
    'env/Dockerfile': `FROM ${MUSL}\nRUN mkdir -m 700 /own && touch /own/file && chown -R 77 /own\n`,
  })
  const user = await asOrdinaryUser(skip, project)
  const env = { AEC_CACHE_DIR: project.path('cache') }
  const clean = async (...flags: string[]) => (await user.aec(['clean', '--only', 'cache', ...flags], env)).all
  const holder = user.run(process.execPath, imageProgram('setInterval(() => {}, 1000)'), env)
  const { digest } = JSON.parse(String((await holder.iterable().next()).value))
  for (const folder of [`verifier-caches/${digest.slice(7)}`, 'images/.gone-1', 'images/mine']) {
    mkdirSync(project.path('cache', folder), { recursive: true })
    writeFileSync(project.path('cache', folder, 'file'), 'text')
  }
  expect(await clean('--older-than', '0')).toMatch(/^Removed 1 leftover.*\nKept 1 image: in use.*\nFreed/)
  holder.kill('SIGKILL')
  await holder
  expect(await clean()).toBe('Nothing to remove.')
  utimesSync(project.path('cache/images', digest.slice(7)), LONG_AGO, LONG_AGO)
  const rehearsal = await clean('--dry-run')
  expect(rehearsal).toMatch(/1 image \([\d.]+M\).*1 verifier cache.*1 build log/s)
  expect(rehearsal.replaceAll('Would remove', 'Removed').replace('Would free', 'Freed')).toContain(await clean())
  const left = await execa('find', ['.', '-mindepth', '2'], { cwd: project.path('cache') })
  expect(left.stdout).toBe('./images/mine\n./images/mine/file')
})
