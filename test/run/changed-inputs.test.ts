// No score may stand under a digest that does not cover what made it.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { loadProject } from '../../src/config/project.ts'
import { planSuites } from '../../src/plan/index.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, type Project, repository, SAME_USER, shellAgent } from '../support/project.ts'

const suite = (agent, more = {}) => ({
  tasks: ['../tasks'],
  isolation: SAME_USER,
  answer_file: 'output.md',
  agents: { a: agent },
  ...more,
})
const outcomes = (project: Project) =>
  project.records().map(({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward)
const SKILL = '---\nname: s\ndescription: d\n---\n'

test.for([
  ['agent.sh', ['input_changed', 'input_changed']],
  ['lib/tool.py', ['input_changed', 'input_changed']],
  ['skills/s/SKILL.md', [1, 'input_changed']],
  ['tasks/answer/environment/data.csv', [1, 'input_changed']],
])('an edit of %s during a run gives no score, and a mere touch costs none', async ([file, expected]) => {
  const project = createProject({
    ...answerTask('tasks/answer', { 'environment/data.csv': '1'.repeat(300_000) }),
    'skills/s/SKILL.md': SKILL,
    'lib/tool.py': '',
  })
  const agent = { harness: 'command', command: ['bash', '../agent.sh'], mounts: ['../lib'] }
  project.write({
    'agent.sh': `. ${project.path('meddle')}; echo 42; exit\n`,
    meddle: `touch ${project.path(file)}`,
    'suites/s.yaml': suite(agent, { repetitions: 2, treatments: { t: { skills: ['../skills/s'] } } }),
  })
  await project.aec(['run', '--concurrency', '1'])
  expect(outcomes(project)).toEqual([1, 1])
  project.write({ meddle: `echo >> ${project.path(file)}` })
  await project.aec(['run', '--concurrency', '1'])
  expect(outcomes(project)).toEqual(expected)
})

test('a same-user agent may keep state in its mount, and people may work in a mounted project', async () => {
  const project = createProject({ ...answerTask(), 'lib/state.json': '1', 'notes.md': '1' })
  const agent = shellAgent(`echo | tee -a ${project.path('lib/state.json')} ${project.path('notes.md')} >&2; echo 42`)
  project.write({ 'suites/s.yaml': suite({ ...agent, mounts: ['../lib', '..'] }) })
  await project.aec(['run'])
  expect(outcomes(project)).toEqual([1])
})

test('a same-user agent may write to a file that its script names, and to a folder of logs in its mount', async () => {
  const project = createProject({
    ...answerTask(),
    'agent/run.sh': 'cd $(dirname $0); echo | tee -a "calls.txt" logs/*.md >&2; echo 42',
    'agent/calls.txt': '',
    'agent/logs/today.md': '',
    'suites/s.yaml': suite({ harness: 'command', command: ['bash', '../agent/run.sh'], mounts: ['../agent'] }),
  })
  await project.aec(['run'])
  expect([outcomes(project), project.read('agent/logs/today.md')]).toEqual([[1], '\n'])
})

test("a run's folder may hold other files and a baseline, but is never among the sources", async () => {
  const project = createProject({
    ...answerTask(),
    'lib/tool.py': '',
    'ci/coverage/index.js': '',
    'ci/b.json': readFileSync(`${repository}/assets/templates/project/suites/baselines/example.json`),
    'suites/s.yaml': suite(shellAgent('true', { mounts: ['../lib'] }), { gate: { baseline: '../ci/b.json' } }),
  })
  symlinkSync('tasks', project.path('link'))
  const loaded = await loadProject(project.root)
  const plan = (out) =>
    planSuites(loaded, [{ file: project.path('suites/s.yaml') }], { out: project.path(out), updateBaseline: true })
  for (const out of ['tasks', 'link', 'tasks/answer/environment/run', 'lib', 'suites', '.'])
    await expect(plan(out), out).rejects.toThrow("would mix the run with the project's source")
  for (const out of ['ci', 'new/run']) expect(await plan(out)).toHaveLength(1)
})

test('resume sees an edit to a workspace package that a folder of JavaScript depends on', async () => {
  const project = createProject({
    ...answerTask(),
    'agent/package.json': { type: 'module', main: 'main.js' },
    'agent/main.js': "import answer from 'core'\nconsole.log(answer)",
    'packages/core/package.json': { type: 'module', dependencies: { '@own/base': '*' } },
    'packages/core/index.js': "export { default } from '@own/base'",
    'packages/base/package.json': { type: 'module' },
    'packages/base/index.js': 'export default 42',
    'suites/s.yaml': suite({ harness: 'command', command: ['node', '../agent'] }),
  })
  mkdirSync(project.path('node_modules/@own'))
  symlinkSync('../packages/core', project.path('node_modules/core'))
  symlinkSync('../../packages/base', project.path('node_modules/@own/base'))
  await project.aec(['run'])
  expect(outcomes(project)).toEqual([1])
  project.write({ 'packages/base/index.js': 'export default 41' })
  await project.aec(['run', '--resume'])
  expect(outcomes(project)).toEqual([0.5])
})

test("resume sees an edit to anything in a script's folder, but for what the agent cannot read or has installed", async () => {
  const project = createProject({ ...answerTask(), 'agent/answer': '42', launches: '' })
  const agent = { harness: 'command', command: ['bash', '../agent/run.sh'] }
  project.write({
    'agent/run.sh': `echo >> ${project.path('launches')}; cat $(dirname $0)/answer`,
    'suites/s.yaml': suite(agent),
    'suites/other.yaml': suite(agent, { gate: { baseline: '../agent/other.json' } }),
  })
  await project.aec(['run', 's'])
  const beside = ['other.json', '.env', 'venv/pyvenv.cfg', 'node_modules/.cache/a']
  project.write(Object.fromEntries(beside.map((name) => [`agent/${name}`, 'new'])))
  await project.aec(['run', '--resume'])
  expect([outcomes(project), project.read('launches')]).toEqual([[1], '\n'])
  project.write({ 'agent/answer': '41' })
  await project.aec(['run', '--resume'])
  expect(outcomes(project)).toEqual([0.5])
})

test('resume sees an edit to a Python package that is installed as editable', async () => {
  const project = createProject({ ...answerTask(), 'lib/answer': '42', 'venv/pyvenv.cfg': '' })
  project.write({
    'venv/lib/python3.12/site-packages/own.pth': project.path('lib'),
    'venv/bin/agent': `#!/bin/sh\ncat ${project.path('lib/answer')}`,
    'suites/s.yaml': suite({ harness: 'command', command: ['../venv/bin/agent'] }),
  })
  await project.aec(['run'])
  project.write({ 'lib/answer': '41' })
  await project.aec(['run', '--resume'])
  expect(outcomes(project)).toEqual([0.5])
})

test('an output whose agent moved a staged folder is verified again with no agent', async () => {
  const project = createProject({ ...answerTask('tasks/answer', { 'environment/src/deep/a.txt': 'a' }), launches: '' })
  project.write({ 'suites/s.yaml': suite(shellAgent(`echo >> ${project.path('launches')}; mv src lib; echo 42`)) })
  await project.aec(['run'])
  project.write({ 'tasks/answer/tests/test.sh': 'echo 0.25 > /logs/verifier/reward.txt' })
  await project.aec(['run', '--resume'])
  expect([outcomes(project), project.read('launches')]).toEqual([[0.25], '\n'])
})

test("a mount shows neither what tests link to nor another suite's baseline", async ({ skip }) => {
  needs(skip, 'bwrap')
  const project = createProject({ ...answerTask(), 'shared/key': 'KEY', 'shared/open': 'OPEN', 'b.json': 'BASELINE' })
  symlinkSync(project.path('shared/key'), project.path('tasks/answer/tests/key'))
  const agent = shellAgent(`cd ${project.root}; cat shared/key b.json shared/open; true`, { mounts: ['..'] })
  project.write({
    'suites/s.yaml': suite(agent, { isolation: 'sandbox' }),
    'suites/other.yaml': suite(agent, { gate: { baseline: '../b.json' } }),
  })
  await project.aec(['run', 's'])
  expect(project.trialFile(project.records()[0], 'logs/stdout.log')).toBe('OPEN')
})

test('a file that is no baseline is not overwritten, and a renamed suite is not resumed in silence', async () => {
  const project = createProject({ ...answerTask(), 'suites/s.yaml': suite({ harness: 'oracle' }) })
  await project.aec(['run'])
  project.write({ 'suites/s.yaml': suite({ harness: 'oracle' }, { name: 'new', gate: { baseline: 's.yaml' } }) })
  const refusal = (text) => ({ exitCode: 2, stderr: expect.stringContaining(text) })
  expect(await project.aec(['run', '--resume'])).toMatchObject(refusal('no longer has a suite named "s"'))
  expect(await project.aec(['run', 'new', '-u'])).toMatchObject(refusal('is not a baseline'))
})
