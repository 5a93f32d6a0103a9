// biome-ignore-all lint/suspicious/noTemplateCurlyInString: skills hold variables of the shell
import { symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { declareFile } from '../../src/config/declaration.ts'
import { loadProject } from '../../src/config/project.ts'
import { Planning, SuitePlanning } from '../../src/plan/planning.ts'
import { namedByTreatments } from '../../src/plan/withheld.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, type Project, repository, SAME_USER, shellAgent } from '../support/project.ts'

const skill = (folder: string, body = '') => ({
  [`${folder}/SKILL.md`]: `---\nname: ${folder.split('/').at(-1)}\ndescription: d\n---\n${body}\n`,
})

function writeSuite(project: Project, agent, treatments, isolation = 'sandbox') {
  project.write({ 'suites/s.yaml': { tasks: ['../tasks'], isolation, agents: { a: agent }, treatments } })
}

/** The words that the agent printed, by treatment. */
async function printed(project: Project, ...suite: [agent: object, treatments: object, isolation?: string]) {
  writeSuite(project, ...suite)
  const { exitCode, all } = await project.aec(['run'])
  expect(exitCode, all).toBe(0)
  const words = (record) => project.trialFile(record, 'logs/stdout.log').trim().split(/\s+/).sort().join(' ')
  return Object.fromEntries(project.records().map((record) => [record.treatment.name, words(record)]))
}

test('each arm finds what its own treatment names and no more, wherever that lies', async ({ skip }) => {
  needs(skip, 'bwrap')
  const project = createProject({
    ...answerTask(),
    ...skill('agent/outer', 'MARK-outer'),
    ...skill('agent/outer/inner', 'MARK-inner'),
    ...skill('node_modules/pack/packed', 'MARK-packed'),
    ...skill('real/linked', 'MARK-linked'),
    'agent/outer/hint.md': 'MARK-hint',
    'agent/outer/evals/evals.json': 'MARK-evals',
    'agent/outer/inner/evals/evals.json': 'MARK-evals',
    'agent/settings/plain.json': 'MARK-plain',
    'agent/settings/rich.json': 'MARK-rich',
    'real/note.md': 'MARK-note',
    'real/open.md': 'MARK-open',
  })
  symlinkSync('real', project.path('alias'))
  symlinkSync('../note.md', project.path('real/linked/note.md'))
  symlinkSync('evals/evals.json', project.path('agent/outer/cases.json'))
  const places = ['agent', 'real', 'node_modules/pack'].map((name) => project.path(name)).join(' ')
  project.write({ 'agent/main.sh': `grep -Rohs 'MARK-[a-z][a-z]*' - ${places} $AEC_SKILLS_DIR | cut -c6- | sort -u` })
  const agent = { harness: 'command', command: ['bash', '../agent/main.sh'], mounts: ['../real'] }
  expect(
    await printed(project, agent, {
      control: { env: { SETTINGS: project.path('agent/settings/plain.json'), SHELL: '/bin/sh', AT: project.root } },
      folder: { env: { SETTINGS: project.path('agent/settings') } },
      outer: { skills: ['../agent/outer'] },
      inner: { skills: ['../agent/outer/inner'] },
      hint: { instruction_file: '../agent/outer/hint.md' },
      others: { skills: ['../node_modules/pack/packed', '../alias/linked'] },
    }),
  ).toEqual({
    control: 'open plain',
    folder: 'open plain rich',
    outer: 'open outer',
    inner: 'inner open',
    hint: 'hint open',
    others: 'linked note open packed',
  })
})

test('a shipped skill is withheld from an agent that mounts its folder', async ({ skip }) => {
  needs(skip, 'bwrap')
  const shipped = `${repository}/assets/skills`
  const agent = shellAgent(`echo $(cat {${shipped},$AEC_SKILLS_DIR}/pump-station-guidance/SKILL.md | grep -c ^name:)`, {
    mounts: [shipped],
  })
  const treatments = { open: {}, guided: { skills: ['aec:pump-station-guidance'] } }
  expect((await printed(createProject(answerTask()), agent, treatments)).open).toBe('0')
})

test.for(['sandbox', SAME_USER])("a plugin's skill finds what it points to, in %s", async (isolation, { skip }) => {
  if (isolation === 'sandbox') needs(skip, 'bwrap')
  const lines = [
    'bash ${CLAUDE_SKILL_DIR}/../../scripts/one.sh',
    'cat "${CLAUDE_PLUGIN_ROOT}/lib/two.txt"',
    'cat ${CLAUDE_PLUGIN_ROOT}/skills/method/three.txt',
    'cat ../other/four.txt',
    "echo '${CLAUDE_PLUGIN_ROOT}/example'",
  ]
  const project = createProject({
    ...answerTask(),
    ...skill('plugin/skills/method', lines.map((line) => `${line}; echo`).join('\n')),
    ...skill('plugin/skills/other'),
    'plugin/.claude-plugin/plugin.json': {},
    'plugin/scripts/one.sh': 'cat $(dirname $0)/data $CLAUDE_PLUGIN_ROOT/five.txt',
    'plugin/scripts/data': 'one ',
    'plugin/lib/two.txt': 'two',
    'plugin/skills/method/three.txt': 'three',
    'plugin/skills/other/four.txt': 'four',
    'plugin/five.txt': 'five',
  })
  const agent = shellAgent('cd $AEC_SKILLS_DIR/method; tail -n +5 SKILL.md | bash; find .. -name SKILL.md')
  const treatments = { guided: { skills: ['../plugin/skills/method'] } }
  expect(await printed(project, agent, treatments, isolation)).toEqual({
    guided: '${CLAUDE_PLUGIN_ROOT}/example ../method/SKILL.md five four one three two',
  })
  const { stderr } = await project.aec(['plan'])
  expect(stderr).toContain('it is installed with what it points to: ../../scripts/data')
  expect(stderr).toContain('to what does not exist: CLAUDE_PLUGIN_ROOT}/example')
  project.write({ 'plugin/scripts/data': 'edited ' })
  await project.aec(['run', '--resume'])
  expect(project.trialFile(project.records()[0], 'logs/stdout.log')).toContain('edited')
})

test.for([
  ['../other/SKILL.md', 'withheld for the treatment "other"'],
  ['../../tasks/answer/tests/test.sh', 'which no agent may read'],
  ['../../suites/s.yaml', 'which no agent may read'],
  ['../../.env', 'which no agent may read'],
  ['../other/evals/evals.json', 'which no agent may read'],
  ['../../agent/main.sh', 'the agent needs it to start'],
])('a skill that points to %s is refused', async ([reference, expected]) => {
  const project = createProject({
    ...answerTask(),
    ...skill('skills/method', `See ${reference}.`),
    ...skill('skills/other'),
    'skills/other/evals/evals.json': {},
    'agent/main.sh': '',
    '.env': '',
  })
  const treatments = { method: { skills: ['../skills/method'] }, other: { skills: ['../skills/other'] } }
  writeSuite(project, { harness: 'command', command: ['bash', '../agent/main.sh'] }, treatments, SAME_USER)
  expect(await project.aec(['plan'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(expected) })
})

test("what treatments name in a package leaves out the task's own data, and bad references", async () => {
  const inside = 'tasks/a [1]/environment'
  const project = createProject({
    ...answerTask('tasks/a [1]'),
    ...skill(`${inside}/.claude/skills/one`, 'Run ../../scripts/run.sh'),
    ...skill(`${inside}/skills/two`, 'Read ../../data.csv'),
    [`${inside}/.claude/scripts/run.sh`]: '',
    [`${inside}/data.csv`]: '',
    [`${inside}/plan.md`]: 'Plan.',
    [`${inside}/hints.txt`]: '',
  })
  const treatments = {
    a: { skills: ['{task}/environment/.claude/skills/*', '{task}/environment/skills/*/SKILL.md', 'aec:x', '../none'] },
    b: { instruction_file: '{task}/environment/plan.md', env: { HINTS: `../${inside}/hints.txt`, ALL: '../tasks' } },
  }
  writeSuite(project, { harness: 'noop' }, treatments)
  const [declaration] = declareFile(await loadProject(project.root), project.path('suites/s.yaml'), [])
  const named = namedByTreatments(project.path('tasks/a [1]'), new SuitePlanning(new Planning([], true), declaration))
  const expected = ['.claude/scripts/run.sh', '.claude/skills/one', 'hints.txt', 'plan.md', 'skills/two']
  expect(named.sort()).toEqual(expected.map((name) => project.path(inside, name)))
})
