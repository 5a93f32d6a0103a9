import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { KEY, provider } from '../gateway/provider.ts'
import { answerTask, createProject, repository, SAME_USER } from '../support/project.ts'
import { callModel } from '../support/trials.ts'

const fake = ['node', join(repository, 'test/support/fake-acp-agent.mjs')]

function projectWith(description, agent = {}, suite = {}) {
  return createProject({
    ...answerTask('tasks/answer', { 'environment/MINE.md': 'ambient' }),
    'skills/method/SKILL.md': '---\nname: method\ndescription: How.\n---\nAnswer 42.\n',
    'agent.mjs': `import ${JSON.stringify(fake[1])}`,
    'mine.ts': `import { defineHarness } from 'vitest-aec'\nexport default defineHarness(${description})`,
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      retries: 0,
      agents: { a: { harness: '../mine.ts', ...agent } },
      treatments: { guided: { skills: ['../skills/method'] } },
      ...suite,
    },
  })
}

test("a user's description makes a harness of an ACP agent", async () => {
  const script =
    'test ! -e MINE.md && test -f ~/.mine/skills/method/SKILL.md && echo $(cat ~/.mine/tens)$ONES > output.md'
  const project = projectWith(
    `{ command: ['node', './agent.mjs'], skillsFolder: '.mine/skills', hides: ['MINE.md'], options: { tens: { type: 'integer' } },
      launch: async ({ agent }) => ({ args: ['crashes', '${script}'], env: { ONES: '1' }, meta: { quiet: true },
        files: { '.mine/tens': String(agent.options.tens) } }) }`,
    { options: { tens: 4 }, env: { ONES: 2 } },
  )
  await project.aec(['run'])
  const [record] = project.records()
  expect(record).toMatchObject({ evaluation: { reward: 1 }, frozen: { deleted: [] } })
  const wire = project.trialFile(record, 'logs/acp.jsonl')
  expect(wire).toContain('"_meta":{"quiet":true}')
  expect(wire).not.toContain('Skills:')
})

test('opening a skill counts as reading it, unless the agent opens them all as it starts', async () => {
  const agents = { a: { harness: '../mine.ts' }, b: { harness: '../lazy.ts' } }
  const command = JSON.stringify([...fake, 'crashes', 'grep -o 42 ~/.mine/skills/method/SKILL.md > output.md'])
  const project = projectWith(`{ command: ${command}, skillsFolder: '.mine/skills' }`, {}, { agents })
  project.write({ 'lazy.ts': project.read('mine.ts').replace('skillsFolder', 'scansSkills: false, skillsFolder') })
  await project.aec(['run'])
  const [scanning, lazy] = project
    .records()
    .map(({ evaluation, treatment }) => [evaluation.reward, treatment.skills[0].read])
  expect(scanning).toEqual([1, false])
  // It is unknown on a file system that keeps no access times.
  expect(lazy).toEqual([1, expect.toBeOneOf([true, null])])
})

test('an agent that puts another model in the place of its own gets no score', async () => {
  const upstream = await provider()
  const script = `${callModel({ model: 'newer' })}; echo 42 > output.md`
  const project = projectWith(
    `{ command: ${JSON.stringify([...fake, 'crashes', script])}, sideModels: ['openai/newer'], launch: () => ({ provides: ['model'] }) }`,
    { model: 'openai/older', base_url: `${upstream.url}/v1` },
  )
  await project.aec(['run'], { OPENAI_API_KEY: KEY })
  expect(upstream.calls).toHaveLength(1)
  expect(project.records()[0].evaluation.invalid_reason.message).toContain('"newer", and never for "older"')
})

test("the docs' whole harness runs, and its trial is invalid once it leaves a field out", async () => {
  const example = readFileSync(join(repository, 'docs/reference/agents.md'), 'utf8').split('```ts\n')[2].split('```')[0]
  const project = projectWith('{}')
  project.write({ 'mine.ts': example, 'agent.mjs': 'console.log(42)' })
  await project.aec(['run'])
  expect(project.records()[0].evaluation).toMatchObject({ valid: true, reward: 1 })
  project.write({ 'mine.ts': example.replace(', sessions }', ' }') })
  await project.aec(['run'])
  expect(project.records()[0].evaluation.invalid_reason).toEqual({
    code: 'harness_failed',
    message: expect.stringContaining('mine.ts: "act" must return a SessionEnd: it needs the key "sessions"'),
  })
})

test.for([
  ["{ command: ['sh'], skillFolder: 'x' }", {}, 'Did you mean "skillsFolder"'],
  ["{ command: ['sh'], skillsFolder: '../x' }", {}, 'a relative path'],
  ['{ act() {} }', {}, '"preflight" must be a function'],
  ['{ act() {}, preflight() {} }', {}, 'mine.ts: "preflight" must return an Installation'],
  ["{ act() {}, preflight() { throw new Error('no') } }", {}, 'mine.ts: "preflight" failed: no'],
  ["{ command: ['sh'], preflight: () => ({ version: '1' }) }", {}, 'it needs the key "programs"'],
  ['{}', { harness: 'claude', model: 'acme/large' }, 'needs a "model" of anthropic, not "acme/large"'],
  [
    "{ command: ['sh'], statesCost: false }",
    { model: 'acme/large' },
    'the agent reports no cost',
    { limits: { cost_usd: 1 } },
  ],
])('refuses %s with %j', async ([description, agent, words, suite]) => {
  const { exitCode, stderr } = await projectWith(description, agent, suite).aec(['run'])
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(words)])
})
