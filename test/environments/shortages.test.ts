import { existsSync } from 'node:fs'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { answerTask, createProject, repository, shellAgent } from '../support/project.ts'
import { needsMode, SAME_USER, SANDBOX } from './boxes.ts'

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`

/** Runs agents at once on a pretended host, which bubblewrap's arguments make. They meet through files in $MEET. */
async function runOn(host, scripts, retries = 0) {
  const project = createProject({ ...answerTask(), 'disk/.keep': '', 'meet/vmstat': 'oom_kill 3\n' })
  const env = { MEET: project.path('meet') }
  const agents = Object.entries(scripts).map(([name, script]) => [name, shellAgent(script, { env })])
  const suite = { tasks: ['../tasks'], isolation: SAME_USER, retries, agents: Object.fromEntries(agents) }
  project.write({ 'suites/s.yaml': suite })
  const run = [process.execPath, `${repository}/dist/src/cli/main.js`, 'run']
  const options = { cwd: project.root, env: { TMPDIR: project.path('disk') }, reject: false }
  await execa('bwrap', ['--dev-bind', '/', '/', ...host(project), ...run], options)
  const endOf = ({ attempt, evaluation }) => [attempt, evaluation.invalid_reason?.code ?? evaluation.reward]
  return Object.fromEntries(project.records().map((record) => [record.agent.name, endOf(record)]))
}

describe('a host that runs short', () => {
  needsMode(SANDBOX)

  const smallDisk = (project) => ['--size', String(8 * 2 ** 20), '--tmpfs', project.path('disk')]
  const filledFor = (steps) => `cat /dev/zero >$MEET/../disk/other; ${steps}; sleep 2; rm $MEET/../disk/other`

  test('a full disk leaves a full score, and voids any other', async () => {
    const ends = await runOn(smallDisk, {
      unlucky: `${waitFor('$MEET/done')}; ${filledFor('echo 42 >output.md')}; touch $MEET/freed`,
      early: `echo 42 >output.md; touch $MEET/done; ${waitFor('$MEET/freed')}`,
    })
    expect(ends).toEqual({ unlucky: [1, 'host_error'], early: [1, 1] })
  })

  test('an agent that met a full disk runs again, and its damaged work is not scored', async () => {
    const script = `if mkdir $MEET/first; then ${filledFor('echo 42 >output.md')}; else echo 42 >output.md; fi`
    expect(await runOn(smallDisk, { a: script }, 1)).toEqual({ a: [2, 1] })
  })

  test('an agent cannot void its 0 by filling the disk and emptying it', async () => {
    expect(await runOn(smallDisk, { a: 'cat /dev/zero >big; rm big' }, 1)).toEqual({ a: [1, 0] })
  })

  const ownCounter = (project) => [
    ...(existsSync('/sys/fs/cgroup') ? ['--tmpfs', '/sys/fs/cgroup'] : []),
    ...['--bind', project.path('meet/vmstat'), '/proc/vmstat'],
  ]
  const losesChild = (before) => `sleep 20 & sleep 0.5; ${before}; kill -9 $!; sleep 0.5`

  test("a kill counts as the host's only if the kernel's count of them has risen", async () => {
    const counted = 'echo oom_kill 4 1<>$MEET/vmstat'
    expect(await runOn(ownCounter, { child: losesChild(counted) })).toEqual({ child: [1, 'host_error'] })
    expect(await runOn(ownCounter, { whole: `${counted}; kill -9 $$` })).toEqual({ whole: [1, 'host_error'] })
    const pretends = { child: losesChild('echo Out of memory >&2'), whole: 'kill -9 $$' }
    expect(await runOn(ownCounter, pretends)).toEqual({ child: [1, 0], whole: [1, 0] })
  })
})
