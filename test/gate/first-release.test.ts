import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

const FILES = {
  'tasks/plain/task.toml':
    '[agent]\ntimeout_sec = 30\n[environment.env]\nA = "1"\n[verifier.env]\nB = "2"\n[canonical_refs]\np = "P-101"\n',
  'tasks/plain/instruction.md': 'Write 42 to /workspace/output.md.\n',
  'tasks/plain/tests/test.sh': 'r=0; grep -qx 42 output.md && r=1\necho $r > /logs/verifier/reward.txt\n',
  'tasks/plain/tests/helper.py': 'one\ntwo\n',
  'tasks/plain/environment/run.sh': '#!/bin/sh\necho run\n',
  'tasks/plain/environment/notes.md': 'one\ntwo\n',
  'tasks/plain/environment/data/é.csv': 'a,b\n1,2\n',
  'tasks/plain/environment/workspace/nested.txt': 'nested\n',
  'tasks/plain/environment/skills/k/SKILL.md': 'skill\n',
  'tasks/plain/environment/.dockerignore': 'key.py\n',
  'tasks/plain/environment/key.py': 'key\n',
  'tasks/plain/environment/__pycache__/a.pyc': 'cache\n',
  'golden/expected.txt': 'one\ntwo\n',
}
const SUITE = {
  tasks: ['../tasks', { world: 'dam-seepage', seeds: 1 }],
  isolation: SAME_USER,
  agents: { a: shellAgent('echo 42 > output.md') },
  verifier: { mounts: ['../golden'] },
  repetitions: 8,
  gate: { baseline: 'baseline.json', margin: 0.9 },
}

function projectWith(lineEnd: string) {
  const files = Object.entries(FILES).map(([name, text]) => [name, text.replaceAll('\n', lineEnd)])
  const project = createProject({
    ...Object.fromEntries(files),
    'suites/s.yaml': { ...SUITE, answer_file: 'output.md' },
  })
  mkdirSync(project.path('tasks/plain/environment/empty'))
  symlinkSync('data', project.path('tasks/plain/environment/link'))
  const verdict = async (...flags) => JSON.parse((await project.aec(['run', '--json', ...flags])).stdout).suites[0].gate
  return { ...project, verdict }
}

test.for(['\n', '\r\n'])(
  'a baseline of the first release still gates a package and a world, with line ends of %j',
  async (lineEnd) => {
    const project = projectWith(lineEnd)
    project.write({ 'suites/baseline.json': readFileSync(`${repository}/test/fixtures/baselines/digests-1.json`) })
    expect(await project.verdict()).toMatchObject({ verdict: 'pass', comparisons: [{ tasks: 2 }] })
    project.write({ 'tasks/plain/environment/notes.md': 'other' })
    expect(await project.verdict()).toMatchObject({ reason: 'stale-baseline' })
  },
)

test("today's baseline outlasts a checkout with CRLF, but not another answer file", async () => {
  const [recorded, project] = [projectWith('\n'), projectWith('\r\n')]
  await recorded.verdict('-u')
  expect(recorded.json('suites/baseline.json').digest_version).toBe(2)
  project.write({ 'suites/baseline.json': recorded.read('suites/baseline.json') })
  expect(await project.verdict()).toMatchObject({ verdict: 'pass' })
  project.write({ 'suites/s.yaml': { ...SUITE, answer_file: 'other.md' } })
  expect(await project.verdict()).toMatchObject({ reason: 'stale-baseline' })
})
