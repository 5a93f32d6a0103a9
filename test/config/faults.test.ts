import { readFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { planTrials } from '../../src/index.ts'
import { answerTask, createProject, type Files, repository, SAME_USER } from '../support/project.ts'

async function faultsOf(files: Files) {
  const project = createProject({ ...answerTask(), ...files })
  const error = await planTrials(undefined, { cwd: project.root }).then(
    () => null,
    (error) => error,
  )
  expect(error?.code).toBe('AEC_CONFIG')
  return error.message.replaceAll(`${project.root}/`, '').split('\n')
}

test('every fault of every file is reported together, and nothing starts', async () => {
  const project = createProject({
    ...answerTask(),
    ...answerTask('tasks/blind', { 'tests/test.sh': '' }),
    'suites/good.yaml': `tasks: [../tasks/answer]\nisolation: ${SAME_USER}\nagents: { a: { harness: oracle } }\n`,
    'suites/bad.yaml': `tasks:
  - ../tasks/none-*
  - ../tasks/blind
repititions: 3
isolation: ${SAME_USER}
limits:
  cost: 2
agents:
  one:
    harness: command
    command: [no-such-program]
    secrets: [NOT_SET_ANYWHERE]
    modle: openai/gpt
  two:
    harness: comand
retries: 1
retries: 2
`,
  })
  const { exitCode, stderr } = await project.aec(['run'])
  expect(stderr.split('\n')).toEqual([
    expect.stringMatching(/^suites\/bad.yaml:2:5: "..\/tasks\/none-\*" matches nothing/),
    'suites/bad.yaml:4:1: unknown key "repititions". Did you mean "repetitions"?',
    'suites/bad.yaml:7:3: unknown key "cost". Did you mean "cost_usd"?',
    expect.stringMatching(/^suites\/bad.yaml:11:5: the executable "no-such-program" is not on PATH/),
    expect.stringMatching(/^suites\/bad.yaml:12:15: the secret NOT_SET_ANYWHERE is not set/),
    'suites/bad.yaml:13:5: unknown key "modle". Did you mean "model"?',
    'suites/bad.yaml:15:14: unknown harness "comand". Did you mean "command"?',
    'suites/bad.yaml:17:1: the key "retries" is repeated',
    'tasks/blind: has no verifier: add tests/test.sh or tests/verify.py',
  ])
  expect(exitCode).toBe(2)
  expect(project.exists('.aec')).toBe(false)
})

const head = `tasks: [../tasks/answer]\nisolation: ${SAME_USER}\n`
const noop = 'agents: { a: { harness: noop } }\n'

test.for([
  ['', ':1:1: the top level must be a mapping with "tasks" and "agents"'],
  [`${head}${noop}repetitions: 0\n`, ':4:14: "repetitions" must be a whole number, 1 or more; found 0'],
  [`${head}${noop}limits: { time: 15 minutes }\n`, ':4:17: "limits.time" must be seconds, or a duration'],
  [`${head}${noop}minReward: 1\n`, ':4:1: unknown key "minReward". Did you mean "min_reward"?'],
  [
    `tasks: [../tasks/answer]\n${noop}isolation: sandbx\n`,
    ':3:12: "isolation" cannot be "sandbx". Did you mean "sandbox"?',
  ],
  [
    `isolation: ${SAME_USER}\n${noop}tasks:\n  - world: dam-seepage\n    seed: 3\n`,
    ':5:5: unknown key "seed". Did you mean "seeds"?',
  ],
  [`${head}${noop}treatments:\n  g: { skils: [x] }\n`, ':5:8: unknown key "skils". Did you mean "skills"?'],
  [`${head}${noop}treatments:\n  g: { skills: [../skills/x] }\n`, ':5:17: "../skills/x" matches no skill folder'],
  [`${head}${noop}treatments:\n  g: { skills: ["aec:aec-wrld"] }\n`, 'Did you mean "aec:aec-world"?'],
  [
    `${head}agents:\n  a: { harness: command, command: [sh], model: openai-compatible/m, base_url: "http://127.0.0.1:1" }
treatments:\n  g: { env: { OPENAI_BASE_URL: x } }\n`,
    ':6:32: the gateway sets OPENAI_BASE_URL',
  ],
  [`${head}${noop}treatments:\n  open:\n  5: {}\n`, "a treatment's name cannot be a whole number"],
  [`${head}agents:\n  a/b: { harness: noop }\n`, ':4:3: "a/b" must be a name'],
  [`${head}agents:\n  a: { harness: command, command: node x.js }\n`, ':4:35: "agents.a.command" must be a list'],
  [`${head}agents:\n  a: { harness: command, command: [node, ./x.js] }\n`, ':4:42: "./x.js" does not exist'],
  [
    `${head}agents:\n  a: { harness: command, command: [sh], options: { x: 1 } }\n`,
    ':4:52: in the options of the "command" harness: unknown key "x"',
  ],
  [`${head}agents:\n  a: { harness: command, command: [sh], model: openai-compatible/m }\n`, 'needs a "base_url"'],
  [
    `${head}agents:\n  a: { harness: command, command: [sh], network: ["https://a.example"] }\n`,
    'with no scheme or path',
  ],
  [head, 'the suite needs the key "agents"'],
  [`${head}agents:\n\ta: 1\n`, ':4:1: Tabs are not allowed'],
  [`${head}${noop}# ${'x'.repeat(1 << 20)}`, 'the limit is 1048576'],
  [`a: ${'['.repeat(50_000)}`, 'suites/s.yaml'],
])('a fault names its place and cause: %#', async ([text, expected]) => {
  expect((await faultsOf({ 'suites/s.yaml': text })).join('\n')).toContain(expected)
})

test('a key that is misspelt, or repeated, is found at every depth', async () => {
  const lines = `tasks:
  - world: dam-seepage
    seeds: 2
isolation: ${SAME_USER}
agents:
  a:
    harness: rlm
    model: openai/gpt-5.5
    allow:
      hosted_tools: []
    options:
      features:
        subagents: false
treatments:
  open:
    instruction: Go.
limits:
  tokens: 5
budget:
  cost_usd: 5
prices:
  openai/gpt-5.5:
    input: 1
    output: 1
    cache_read: 1
verifier:
  network: []
gate:
  baseline: b.json
  margin: 0.1`.split('\n')
  for (const key of 'seeds isolation model hosted_tools subagents instruction tokens cost_usd cache_read network margin'.split(
    ' ',
  )) {
    const at = lines.findIndex((line) => line.trim().startsWith(`${key}:`))
    const column = lines[at].indexOf(key) + 1
    const found = async (...replacement: string[]) =>
      (await faultsOf({ 'suites/s.yaml': lines.toSpliced(at, 1, ...replacement).join('\n') })).join('\n')
    expect(await found(lines[at].replace(key, `${key}x`))).toMatch(
      new RegExp(`s.yaml:${at + 1}:${column}: .*unknown key "${key}x". Did you mean "${key}"`),
    )
    expect(await found(lines[at], lines[at])).toContain(`s.yaml:${at + 2}:${column}: the key "${key}" is repeated`)
  }
})

test('a fault in aec.config.ts has its line too', async () => {
  const faults = await faultsOf({
    'aec.config.ts': `import { defineConfig, defineSuite } from 'vitest-aec'
const second = defineSuite({
  name: 'second',
  tasks: ['tasks/gone'],
  retrys: 1,
})
export default defineConfig({
  defaults: { isolation: '${SAME_USER}', agents: { a: { harness: 'noop' } } },
  suites: [{ name: 'first', tasks: ['tasks/answer'], retries: 1, retries: 2 }, second],
})`,
  })
  expect(faults).toEqual([
    expect.stringMatching(/^aec.config.ts:4:11: "tasks\/gone" matches nothing/),
    'aec.config.ts:5:3: unknown key "retrys". Did you mean "retries"?',
    'aec.config.ts:9:66: the key "retries" is repeated',
  ])
})

test('tasks and suites cannot share a name', async () => {
  const suite = `name: same\ntasks: [../a/x, ../b/x]\nisolation: ${SAME_USER}\n${noop}`
  const faults = await faultsOf({
    ...answerTask('a/x'),
    ...answerTask('b/x'),
    'suites/1.yaml': suite,
    'suites/2.yaml': suite,
  })
  expect(faults.join('\n')).toMatch(
    /1.yaml:2:17: two tasks have the id "x"[\s\S]*2.yaml:1:7: another suite is named "same"/,
  )
})

test.for([
  [
    { 'tasks/answer/task.toml': '[agent]\ntimeout_sec = "ten"\n' },
    'task.toml:2:1: "agent.timeout_sec" must be a number',
  ],
  [{ 'tasks/answer/task.toml': '[verifier]\ntimeout = 5\n' }, 'task.toml:2:1: "timeout" must be spelt "timeout_sec"'],
  [{ 'tasks/answer/task.toml': '[agent\n' }, 'task.toml:1:'],
  [{ 'tasks/answer/instruction.md': Buffer.from('\uFEFFhi', 'utf16le') }, 'instruction.md: is not UTF-8'],
  [{ 'skills/k/SKILL.md': 'no front matter' }, 'SKILL.md:1:1: must begin with front matter'],
  [{ 'skills/k/SKILL.md': '---\nname: k\n---\n' }, 'needs a "description"'],
])('a broken package or skill is a config error: %#', async ([files, expected]) => {
  const base = {
    'skills/k/SKILL.md': '---\nname: k\ndescription: d\n---\n',
    'suites/s.yaml': `${head}${noop}treatments: { g: { skills: [../skills/k] } }`,
  }
  expect((await faultsOf({ ...base, ...files })).join('\n')).toContain(expected)
})

test('the JSON Schema for editors agrees with the runner', () => {
  const validate = new Ajv({ strict: false }).compile(
    JSON.parse(readFileSync(`${repository}/dist/suite.schema.json`, 'utf8')),
  )
  const suite = parse(readFileSync(`${repository}/suites/engineering.yaml`, 'utf8'))
  expect(validate(suite)).toBe(true)
  expect(validate({ ...suite, repititions: 2 })).toBe(false)
})

const BOMB = Array.from({ length: 9 }, (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n')

test.for([
  ['a bomb of aliases', `x-0: &a0 1\n${BOMB}`, /^suites\/s.yaml:\d+:\d+: .* over 1000000 values$/],
  ['an alias of itself', 'tasks: &t [*t]', /^suites\/s.yaml:1:12: \*t is part of the value/],
  ['an alias of nothing', 'tasks: [*t]', /^suites\/s.yaml:1:9: no anchor &t/],
  ['deep nesting', `tasks: ${'['.repeat(70)}${']'.repeat(70)}`, /^suites\/s.yaml:1:\d+: nested over 64 levels/],
  ['a {task} with no quotes', 'skills: [{ {task}: plan }]', /^suites\/s.yaml:1:12: a key must be text/],
] as const)('%s is refused at its place', async ([, text, message]) => {
  expect(await faultsOf({ 'suites/s.yaml': text })).toEqual([expect.stringMatching(message)])
})

test('a package is found at any depth, with a config in CommonJS or one that names its schema', async () => {
  const suite = { tasks: ['../tasks'], isolation: SAME_USER, agents: { a: { harness: 'noop' } } }
  const files = { ...answerTask(), ...answerTask(`tasks/${'d/'.repeat(20)}t`), 'suites/s.yaml': suite }
  for (const config of [
    { 'aec.config.cjs': 'module.exports = { defaults: { repetitions: 2 } }' },
    { 'aec.config.json': { $schema: './config.schema.json', defaults: { repetitions: 2 } } },
  ]) {
    expect(await planTrials(undefined, { cwd: createProject({ ...files, ...config }).root })).toHaveLength(4)
  }
})

test('a script beside the suite that lacks its "./" is refused', async () => {
  const suite = {
    tasks: ['../tasks'],
    isolation: SAME_USER,
    agents: { a: { harness: 'command', command: ['node', 'a.mjs'] } },
  }
  expect(await faultsOf({ 'suites/s.yaml': suite, 'suites/a.mjs': '' })).toEqual([
    expect.stringContaining('write "./a.mjs"'),
  ])
})
