import { statSync } from 'node:fs'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { MODES, skipWithout } from '../environments/boxes.ts'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const VERIFIER = answerTask()['tasks/answer/tests/test.sh']
const LIST = `find * -type l -printf '%p>%l\\n' -o -printf '%p %m\\n' | LC_ALL=C sort | xargs\n`
const AGENT = `echo 42 > real; ln -s "$PWD/real" l; ln -s "$PWD/l" output.md; ln -s loop loop; ln -s /etc out; ln -s out/passwd via
  mkdir d; touch key open suid d/x; chmod 600 key; chmod 666 open changed; chmod 6755 suid; chmod 555 d`

test.for(MODES)(
  '%s: the verifier sees modes and chains of links, also when it runs again',
  async (isolation, { skip }) => {
    skipWithout(isolation, skip)
    const umask = process.umask(0o077)
    onTestFinished(() => void process.umask(umask))
    const task = { 'environment/changed': 'c', 'environment/staged': 's', 'tests/test.sh': LIST + VERIFIER }
    const { project, records } = await runScripts({ a: AGENT }, { suite: { isolation }, task })
    const seen = 'changed 666 d 555 d/x 644 key 600 l>real open 666 output.md>l real 644 staged 644 suid 755\n'
    expect(project.trialFile(records.a, 'logs/verifier/stdout.log')).toBe(seen)
    expect(records.a.evaluation.reward).toBe(1)
    expect(records.a.artefacts.map(({ path }) => path)).not.toContain('output/staged')
    expect(statSync(project.path(`.aec/runs/latest/trials/${records.a.trial_id}/output/open`)).mode & 0o022).toBe(0)

    process.umask(0o002)
    project.write({ 'tasks/answer/tests/test.sh': `echo again\n${LIST}${VERIFIER}` })
    await project.aec(['run', '--resume'])
    const [again] = project.records()
    expect(project.trialFile(again, 'logs/verifier/stdout.log')).toBe(`again\n${seen}`)
    expect(again.timing.started_at).toBe(records.a.timing.started_at)
  },
)

test('a full disk voids a trial only where its own files are not the cause', async ({ skip }) => {
  skipWithout('linux_sandbox', skip)
  const project = createProject({
    ...answerTask('tasks/answer', { 'tests/test.sh': `[ -f then.sh ] && . ./then.sh\n${VERIFIER}` }),
    'disk/.keep': '',
  })
  const other = project.path('disk/other')
  const then = (script) => shellAgent(`echo '${script}' > then.sh; echo 42`)
  const agents = {
    fills: shellAgent('cat /dev/zero > big'),
    fillsHome: shellAgent('echo 41 > output.md; cat /dev/zero > ~/big'),
    crowds: shellAgent(`head -c 1900k /dev/zero > big; echo 'head -c 1m /dev/zero > own || exit' > then.sh; echo 42`),
    fillsLater: then('cat /dev/zero > big'),
    pretends: then('echo No space left on device >&2; exit 1'),
    unlucky: then(`cat /dev/zero > ${other}`),
  }
  const small = ['--dev-bind', '/', '/', '--size', String(4 * 2 ** 20), '--tmpfs', project.path('disk')]
  const run = [process.execPath, `${repository}/dist/src/cli/main.js`, 'run']
  const results = {}
  for (const [name, a] of Object.entries(agents)) {
    project.write({ 'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, retries: 0, agents: { a } } })
    const options = { cwd: project.root, env: { TMPDIR: project.path('disk') }, reject: false }
    await execa('bwrap', [...small, ...run], options)
    const [{ evaluation }] = project.records()
    results[name] = evaluation.invalid_reason?.code ?? evaluation.reward
  }
  expect(results).toEqual({ fills: 0, fillsHome: 0, crowds: 1, fillsLater: 0, pretends: 0, unlucky: 'host_error' })
})
