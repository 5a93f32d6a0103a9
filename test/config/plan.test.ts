import { chmodSync, cpSync, statSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { trialFolder, trialId } from '../../src/evidence/trial-id.ts'
import { planTrials } from '../../src/index.ts'
import { resolveLimits } from '../../src/plan/limits.ts'
import { readPackageFiles } from '../../src/tasks/package/read-files.ts'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'

const suite = {
  tasks: ['../tasks'],
  environment: 'host',
  isolation: SAME_USER,
  agents: {
    mine: { harness: 'command', command: ['node', '../agent/main.mjs'], mounts: ['../data'] },
    noop: { harness: 'noop' },
  },
  treatments: { open: {}, guided: { skills: ['../skills/*'], instruction_file: '{task}/plan.md' } },
  repetitions: 2,
}
const files = {
  ...answerTask('tasks/civil/é b', { 'plan.md': 'Plan', 'environment/docker-compose.yaml': 'services: {}' }),
  'agent/main.mjs': "import './lib.mjs'",
  'agent/lib.mjs': '',
  'data/table.csv': 'a',
  'skills/method/SKILL.md': '---\nname: method\ndescription: How\n---\nThink.\n',
  'suites/s.yaml': suite,
}
const digests = async (cwd: string) =>
  Object.fromEntries((await planTrials(undefined, { cwd })).map(({ id, digest }) => [id, digest]))

test('ids and digests survive moving the project and reordering the suite', async () => {
  const project = createProject(files)
  const before = await digests(project.root)
  expect(Object.keys(before)).toHaveLength(8)
  expect(before).toHaveProperty(['s/civil/é b/mine/guided/2'])
  const moved = createProject()
  for (const folder of ['tasks', 'agent', 'data', 'skills'])
    cpSync(project.path(folder), moved.path(folder), { recursive: true })
  moved.write({ 'suites/s.yaml': { ...suite, agents: { noop: suite.agents.noop, mine: suite.agents.mine } } })
  expect(await digests(moved.root)).toEqual(before)
})

test.for([
  ['agent/main.mjs', /mine/],
  ['agent/lib.mjs', /mine/],
  ['data/new.csv', /mine/],
  ['package-lock.json', /mine/],
  ['skills/method/notes.md', /guided/],
  ['tasks/civil/é b/plan.md', /guided/],
  ['tasks/civil/é b/instruction.md', /./],
  ['tasks/civil/é b/environment/input.txt', /./],
  ['tasks/civil/é b/tests/test.sh', /^$/],
  ['data/node_modules/x/index.js', /^$/],
  ['data/.env', /^$/],
] as const)('a change to %s changes the digests of %s', async ([file, affected]) => {
  const project = createProject(files)
  const before = await digests(project.root)
  project.write({ [file]: '// changed' })
  const after = await digests(project.root)
  const ids = Object.keys(before)
  expect(ids.filter((id) => after[id] !== before[id])).toEqual(ids.filter((id) => affected.test(id)))
})

test("a file's executable bit is in the digests, and no umask is", async () => {
  const programs = {
    'data/table.csv': /mine/,
    'skills/method/run.sh': /guided/,
    'tasks/civil/é b/environment/tool': /./,
    'tasks/civil/é b/solution/solve.sh': /^$/,
  }
  const project = createProject({ ...files, ...Object.fromEntries(Object.keys(programs).map((name) => [name, ':'])) })
  for (const [name, affected] of Object.entries(programs)) {
    const before = await digests(project.root)
    chmodSync(project.path(name), 0o755)
    const after = await digests(project.root)
    const ids = Object.keys(before)
    expect(ids.filter((id) => after[id] !== before[id])).toEqual(ids.filter((id) => affected.test(id)))
  }
  const expected = await digests(project.root)
  for (const umask of [0o002, 0o077]) {
    for (const file of ['tasks', 'agent', 'data', 'skills'].flatMap((folder) => filesBelow(project.path(folder))))
      chmodSync(file, (statSync(file).mode & 0o100 ? 0o777 : 0o666) & ~umask)
    expect(await digests(project.root)).toEqual(expected)
  }
})

test("a verifier's helpers count with their modes, and its entry script without", () => {
  const project = createProject(answerTask('t', { 'tests/helper': ':' }))
  const staging = { workdir: '/workspace', withheld: [], hasWorkspace: true, turns: [{ step: null, hasTests: true }] }
  const read = () => readPackageFiles(project.path('t'), staging).turns[0].tests.digest
  const afterChmod = (name: string) => {
    chmodSync(project.path('t/tests', name), 0o755)
    return read()
  }
  const verifierDigest = read()
  expect(afterChmod('test.sh')).toBe(verifierDigest)
  expect(afterChmod('helper')).not.toBe(verifierDigest)
})

test("a treatment's files below a mount are no part of the agent, so editing them does not rerun the control", async () => {
  const agents = { mine: shellAgent('true', { mounts: ['../skills'] }) }
  const project = createProject({ ...files, 'suites/s.yaml': { ...suite, agents, repetitions: 1 } })
  const before = await digests(project.root)
  project.write({ 'skills/method/notes.md': 'More.' })
  const after = await digests(project.root)
  expect(Object.keys(before).filter((id) => after[id] !== before[id])).toEqual(['s/civil/é b/mine/guided/1'])
})

test('a folder named .env is passed over, a glob may start at home, and an accent is one name however stored', async () => {
  const project = createProject({
    ...answerTask('home (1)/tasks/answer'),
    '.env/pyvenv.cfg': '',
    'suites/cre\u0300me.yaml': { tasks: ['~/tasks/a*'], isolation: SAME_USER, agents: { a: { harness: 'noop' } } },
  })
  const { exitCode, all } = await project.aec(['run'], { HOME: project.path('home (1)') })
  expect(exitCode, all).toBe(0)
  expect(project.records()[0].trial_id).toBe('cr\u00e8me/answer/a/open/1')
})

test('files as people save them give the same plan', async () => {
  const clean = createProject(files)
  const saved = createProject(files)
  for (const name of [
    'suites/s.yaml',
    'skills/method/SKILL.md',
    ...['task.toml', 'instruction.md', 'plan.md', 'tests/test.sh'].map((name) => `tasks/civil/é b/${name}`),
  ]) {
    saved.write({ [name]: `\uFEFF${clean.read(name).replaceAll('\n', '\r\n')}` })
  }
  expect(await digests(saved.root)).toEqual(await digests(clean.root))
})

test('env arrives as typed, through anchors too, and .env is read', async () => {
  const project = createProject({
    ...answerTask(),
    '.env': '\uFEFFFROM_FILE=from-the-file\r\n',
    'suites/s.yaml': `x-base: &base
  harness: command
  env: { A: no, B: 1.10, C: 007, D: true, E: ~, F: 1e3 }
tasks: [../tasks]
answer_file: output.md
isolation: ${SAME_USER}
agents:
  1.10:
    <<: *base
    secrets: [FROM_FILE]
    command: [bash, -c, 'echo $A $B $C $D $E $F \${#FROM_FILE} $0', 0.50]
treatments:
  open:
`,
  })
  await project.aec(['run'])
  const [record] = project.records()
  expect(record.agent.name).toBe('1.10')
  expect(project.trialFile(record, 'output/output.md')).toBe('no 1.10 007 true ~ 1e3 13 0.50')
})

test.for(['ts', 'js', 'yaml', 'json'])('aec.config.%s gives include, suites and defaults', async (extension) => {
  const config = {
    include: ['bench/*.yml'],
    concurrency: 2,
    defaults: { isolation: SAME_USER, repetitions: 2, agents: { a: shellAgent('true', { mounts: ['data'] }) } },
    suites: [{ name: 'inline', tasks: ['tasks/answer'], repetitions: 1 }],
  }
  const project = createProject({
    ...answerTask(),
    'data/x': '',
    'bench/own.yml': { tasks: ['../tasks'] },
    'suites/ignored.yaml': 'nonsense',
    [`aec.config.${extension}`]: /s$/.test(extension) ? `export default ${JSON.stringify(config)}` : config,
  })
  const trials = await planTrials(undefined, { cwd: project.path('bench') })
  expect(trials.map(({ id }) => id)).toEqual(['inline/answer/a/open/1', 'own/answer/a/open/1', 'own/answer/a/open/2'])
  expect(await planTrials('inline', { cwd: project.root })).toHaveLength(1)
})

test("no two trials share an id or a folder, and no trial's folder is inside another's", () => {
  const name = fc.stringMatching(/^[ab1][ab1.+-]{0,2}$/)
  const task = fc
    .array(fc.stringMatching(/^[ab1.+%-]{1,3}$/), { minLength: 1, maxLength: 4 })
    .map((parts) => parts.join('/'))
  const trial = fc.tuple(name, task, name, name, fc.integer({ min: 1, max: 2 }))
  fc.assert(
    fc.property(fc.uniqueArray(trial, { selector: JSON.stringify as never, minLength: 30 }), (trials) => {
      const folders = trials.map((parts) => trialFolder('/run', trialId(...parts)))
      expect(new Set(folders).size).toBe(trials.length)
      for (const folder of folders) expect(folder.split('/')).toHaveLength(8)
    }),
    { seed: 1 },
  )
})

test('a duration is the sum of its parts', () => {
  fc.assert(
    fc.property(fc.nat(99), fc.nat(99), fc.integer({ min: 1, max: 99 }), (h, m, s) => {
      expect(resolveLimits({ time: 5 }, { time: `${h}h${m}m ${s}s` }).time).toBe(h * 3600 + m * 60 + s)
    }),
    { seed: 1 },
  )
  expect(resolveLimits({ time: 5, actions: 60 }, { time: '250ms', tokens: 9 })).toEqual({
    time: 0.25,
    actions: 60,
    tokens: 9,
  })
})
