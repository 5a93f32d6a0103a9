import { symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { answerTask, createProject, filesBelow, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

/** One name that is not UTF-8, and the name that Node reads it as. */
const [GARBLED, TWIN] = [String.raw`$'\xff'`, String.raw`$'\xef\xbf\xbd'`]

test('no name in the workspace or the logs voids a trial, or brings in a file from outside', async () => {
  const outside = createProject({ 'folder/planted.txt': 'planted' }).path('folder')
  const twins = `mkdir ${GARBLED}; ln -s ${outside} ${TWIN}`
  const { rewards, records, project } = await runScripts(
    {
      twins,
      folders: `mkdir ${GARBLED} ${TWIN}`,
      lost: 'd=$(printf "%0200d/" 1 2 3 4 5); mkdir -p $d; echo 41 > $d/f; ln -s $d/f output.md',
      clash: 'mkdir $KEY; touch $KEY/x "[REDACTED]" $(printf "$KEY%.0s" {1..40}); ln -s $KEY link; echo 42',
      twinLogs: `cat > then.sh <<'END'\n${twins}\nEND`,
      ownLog: `echo 'echo said; mkdir stdout.log; touch stdout.log/x' > then.sh`,
    },
    {
      agent: { secrets: ['KEY'] },
      env: { KEY: 'k-123' },
      task: {
        'tests/test.sh': `${answerTask()['tasks/answer/tests/test.sh']}cd /logs/verifier; bash /workspace/then.sh; true`,
      },
    },
  )
  expect(rewards).toEqual({ twins: 0, folders: 0, lost: 0.5, clash: 1, twinLogs: 0, ownLog: 0 })
  expect(filesBelow(project.path('.aec')).filter((file) => file.includes('planted'))).toEqual([])
  expect(records.clash.cuts.map(({ reason }) => reason).sort()).toEqual([
    expect.stringContaining('named after a secret'),
    'not kept: a link that names a secret',
    'not kept: its name is taken or too long',
    'not kept: its name is taken or too long',
    'the work cannot be rebuilt, since it holds a secret',
  ])
})

test('spaces and accents in the paths of the project and of TMPDIR change nothing', async () => {
  const home = "l'été (2) [a]"
  const project = createProject({
    ...answerTask(`${home}/tasks/pont à`, {
      'environment/skills/k/SKILL.md': '---\nname: k\ndescription: d\n---\n42',
    }),
    [`${home}/s.yaml`]: {
      tasks: ['tasks/pont*'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents: { a: shellAgent('tail -1 "$AEC_SKILLS_DIR/k/SKILL.md"') },
      treatments: { guidé: { skills: ['{task}/environment/skills/*'] } },
    },
  })
  const { all } = await project.aec(['run', `${home}/s.yaml`], { TMPDIR: project.path(home) })
  expect(project.records(), all).toMatchObject([{ trial_id: 's/pont à/a/guidé/1', evaluation: { reward: 1 } }])
})

test('a secret that equals one of our words alters no fact, and a long one is not quoted in part', async () => {
  const env = { A: 'valid', B: 'same_user', C: 'end_turn', LONG: `sk-${'0123456789'.repeat(12)}` }
  const { records, result } = await runScripts(
    { a: 'echo $LONG' },
    {
      agent: { secrets: Object.keys(env) },
      env,
      task: {
        'tests/test.sh': 'cp /workspace/output.md /logs/verifier/reward.txt',
        'solution/solve.sh': 'echo 1 > output.md',
      },
    },
  )
  expect(records.a).toMatchObject({
    isolation: { mode: SAME_USER, benchmark_valid: false },
    outcome: { model_completion: 'end_turn' },
    evaluation: { valid: true, reward: 0, output_fault: expect.stringContaining('"[REDACTED]"') },
  })
  expect(result.all).not.toContain('sk-0')
})

test("links count: a skill's and a package's in digests and for related, and one back up gives no task twice", async () => {
  const project = createProject({
    ...answerTask(),
    'shared/note.md': '42',
    'shared/check.sh': 'true',
    'skills/s/SKILL.md': '---\nname: s\ndescription: A skill.\n---\n',
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      answer_file: 'output.md',
      agents: { a: shellAgent('cat $AEC_SKILLS_DIR/s/note.md') },
      treatments: { guided: { skills: ['../skills/s'] } },
    },
  })
  symlinkSync('../../shared/note.md', project.path('skills/s/note.md'))
  symlinkSync('../../../shared/check.sh', project.path('tasks/answer/tests/check.sh'))
  symlinkSync('.', project.path('tasks/again'))
  const rewards = () => project.records().map(({ evaluation }) => evaluation.reward)
  for (const name of ['check.sh', 'note.md']) {
    const { all } = await project.vitest(['related', `shared/${name}`, '--run', '--project', 'aec'])
    expect(all).toMatch(/Tests +1 passed/)
  }
  expect(rewards()).toEqual([1])
  project.write({ 'shared/note.md': '41' })
  await project.aec(['run', '--resume'])
  expect(rewards()).toEqual([0.5])

  symlinkSync('nowhere', project.path('skills/s/broken'))
  project.write({ 'suites/t.yaml': { tasks: ['../tasks'], agents: { a: shellAgent('true', { mounts: ['/'] }) } } })
  const { exitCode, stderr } = await project.aec(['plan'])
  expect(exitCode).toBe(2)
  expect(stderr).toContain('skills/s/broken: is a broken or circular link')
  expect(stderr).toContain('"/" cannot be a mount')
})
