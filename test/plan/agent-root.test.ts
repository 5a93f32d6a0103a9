import { expect, test } from 'vitest'
import { planTrials } from '../../src/index.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, type Project, SAME_USER } from '../support/project.ts'

const suite = (agent, more = {}) => ({
  tasks: ['../tasks'],
  isolation: SAME_USER,
  agents: { a: { harness: 'command', command: ['bash', '../agent/main.sh'], ...agent } },
  ...more,
})
const digests = async (project: Project) =>
  (await planTrials(undefined, { cwd: project.root })).map(({ digest }) => digest)

test("no name keeps a file out of an agent's digest", async () => {
  const names = ['tasks/a.md', 'suites/a.md', 'my-suite.yaml', 'logs/a.md', 'coverage/a', 'a.log', '.cache/a', 'a~']
  const files = [...names, 'node_modules/unlocked/a.js', 'data/manifest.json', 'data/trials/a'].map(
    (name) => `agent/${name}`,
  )
  const project = createProject({
    ...answerTask(),
    ...Object.fromEntries(files.map((name) => [name, 'first'])),
    'agent/main.sh': '',
    'suites/s.yaml': suite({}),
  })
  const seen = new Set(await digests(project))
  for (const name of files) {
    project.write({ [name]: 'second' })
    const [digest] = await digests(project)
    expect(seen.has(digest), name).toBe(false)
    seen.add(digest)
  }
})

test('a declared root is all that an agent has, even if it imports more', async ({ skip }) => {
  needs(skip, 'bwrap')
  const project = createProject({
    ...answerTask(),
    'agent/bin/main.mjs': `import fs from 'node:fs'
      const outside = await import('../../outside.mjs').catch(() => null)
      console.log(outside ? 0 : fs.readFileSync(new URL('../tasks/answer', import.meta.url), 'utf8'))`,
    'agent/tasks/answer': '42',
    'outside.mjs': '',
    'suites/s.yaml': suite({ command: ['node', '../agent/bin/main.mjs'], root: '../agent' }, { isolation: 'sandbox' }),
  })
  await project.aec(['run'])
  expect(project.trialFile(project.records()[0], 'logs/stdout.log')).toBe('42\n')
  const before = await digests(project)
  project.write({ 'outside.mjs': '// edited' })
  expect(await digests(project)).toEqual(before)
  project.write({ 'agent/tasks/answer': '41' })
  expect(await digests(project)).not.toEqual(before)
})

test('a root that is the project shows nothing private, and runs do not change its digest', async ({ skip }) => {
  needs(skip, 'bwrap')
  const treatments = { open: {}, guided: { skills: ['../skills/s'] } }
  const project = createProject({
    ...answerTask(),
    ...answerTask('unused/answer'),
    'agent/main.sh': 'cd $(dirname $0)/..; find . -type f -size +0 | LC_ALL=C sort; echo 42 > /workspace/output.md',
    'prompts/a.md': 'a',
    '.env': 'A=1',
    'skills/s/SKILL.md': '---\nname: s\ndescription: d\n---\n',
    'suites/other.yaml': suite({}),
    'suites/s.yaml': suite({ root: '..' }, { isolation: 'sandbox', treatments, gate: { baseline: '../b.json' } }),
  })
  await project.aec(['run', 's', '--update-baseline', '--out', 'results'])
  const [first] = project.records('results')
  await project.aec(['run', 's'])
  const [second] = project.records()
  expect(project.exists('b.json')).toBe(true)
  expect(second.agent.digest).toBe(first.agent.digest)
  expect(project.trialFile(second, 'logs/stdout.log')).toBe(
    './agent/main.sh\n./package.json\n./prompts/a.md\n./vitest.config.ts\n',
  )
})

test.for([
  ['../missing', 'is not a folder'],
  ['../tasks/answer/solution', 'which no agent may read'],
  ['/', 'cannot be read whole'],
])('the root %s is refused', async ([root, expected]) => {
  const project = createProject({ ...answerTask(), 'agent/main.sh': '', 'suites/s.yaml': suite({ root }) })
  await expect(digests(project)).rejects.toThrow(expected)
})
