import { execa } from 'execa'
import { expect, test } from 'vitest'
import { skipWithout } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'

const VERIFIER = answerTask()['tasks/answer/tests/test.sh']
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
    project.write({
      'suites/s.yaml': {
        tasks: ['../tasks'],
        isolation: SAME_USER,
        answer_file: 'output.md',
        retries: 0,
        agents: { a },
      },
    })
    const options = { cwd: project.root, env: { TMPDIR: project.path('disk') }, reject: false }
    await execa('bwrap', [...small, ...run], options)
    const [{ evaluation }] = project.records()
    results[name] = evaluation.invalid_reason?.code ?? evaluation.reward
  }
  expect(results).toEqual({ fills: 0, fillsHome: 0, crowds: 1, fillsLater: 0, pretends: 0, unlucky: 'host_error' })
})

test("on root's overlays, a trial's own files count, and their room is given back", async ({ skip }) => {
  skip(process.getuid() !== 0, 'needs root')
  needs(skip, 'bwrap', 'unshare')
  const staged = Object.fromEntries(Array.from({ length: 80 }, (_, index) => [`environment/${index}`, 'x']))
  const onOverlay = (script) => shellAgent(`[ "$(stat -fc %T .)" = overlayfs ] || exit; ${script}`)
  // Each hog waits to be stopped, however long a busy machine takes to look at its files.
  const agents = {
    fills: onOverlay('cat /dev/zero > big; sleep 600'),
    hogs: onOverlay('head -c 9M /dev/zero > big; sleep 600'),
    grows: onOverlay('head -c 9M /dev/zero >> data; sleep 600'),
    edits: onOverlay('echo more >> data; head -c 3M /dev/zero > own; sleep 0.3; echo 42 > output.md'),
  }
  const suite = { tasks: ['../tasks'], retries: 0, repetitions: 2, limits: { disk: '4M', time: '10m' }, agents }
  const project = createProject({
    ...answerTask('tasks/answer', { ...staged, 'environment/data': Buffer.alloc(5 * 2 ** 20, 1) }),
    'suites/s.yaml': suite,
    'disk/.keep': '',
  })
  const run = [process.execPath, `${repository}/dist/src/cli/main.js`, 'run', '--concurrency', '1']
  const { all } = await execa(
    'unshare',
    ['-m', 'sh', '-c', 'mount -t tmpfs -o size=64m x disk && exec "$@"', '-', ...run],
    {
      cwd: project.root,
      env: { TMPDIR: project.path('disk') },
      reject: false,
      all: true,
    },
  )
  const ends = project
    .records()
    .map(({ agent, evaluation, outcome }) => `${agent.name} ${evaluation.reward} ${outcome.host_truncation}`)
  expect(ends.sort(), all).toEqual(
    ['edits 1 null', 'fills 0 disk', 'grows 0 disk', 'hogs 0 disk'].flatMap((end) => [end, end]),
  )
})
