import { readdirSync } from 'node:fs'
import { describe, expect, test, vi } from 'vitest'
import { TINY } from '../support/images.ts'
import { answerTask } from '../support/project.ts'
import { imageProject, imageTask, processesNaming, USERS } from './packages.ts'

const SERVE = 'mkdir /srv; echo 42 > /srv/index.html; httpd -vv -f -p 80 -h /srv & echo $! > /tmp/pid'

describe.for(USERS)('as %s', (user) => {
  test('the agent is root, and the verifier finds its files, its users and its live server', async ({ skip }) => {
    const check = `sleep 0.3; for _ in 1 2; do [ "$(wget -qO- http://localhost)" = 42 ] || exit; done
      [ "$(cat /proc/$(cat /tmp/pid)/comm)" = httpd ] && [ "$(stat -c %u /app/own/note)" = 1234 ] &&
      [ "$(cat /etc/motd /logs/agent/mine /logs/agent/final.txt)" = "$(printf 'edited\\nmine\\ndone')" ] && [ "$HOME $MODE" = "/root built" ]`
    const dockerfile =
      'ENV MODE=built\nRUN echo old > /etc/motd; echo a > kept; echo b > gone; mkdir -p tree/in; echo c > tree/in/file'
    const script = `${SERVE}; echo edited > /etc/motd; rm /bin/vi; echo mine > /logs/agent/mine; echo art > /logs/artifacts/a
      mkdir own; echo private > own/note; chmod -R go= own; chown -R 1234 own; echo more >> kept; rm -r gone tree; mkdir tree; echo done`
    const { project, run } = await imageProject(skip, imageTask('t', { check, dockerfile }), { a: script }, { user })
    const { rewards, records } = await run()
    expect(rewards).toEqual({ 't/a': 1 })
    const record = records['t/a']
    expect(record.environment).toMatchObject({ kind: 'image', image: expect.stringMatching(/^sha256:\w{64}$/) })
    expect(record.frozen).toMatchObject({
      deleted: ['gone', 'tree/in/file'],
      rebuildable: false,
      outside: { changed: ['/etc/motd'], deleted: ['/bin/vi'], added: ['/srv/', '/tmp/pid'], unlisted: 0 },
    })
    expect(project.trialFile(record, 'output/own/note')).toBe('private\n')
    expect(project.trialFile(record, 'artifacts/a')).toBe('art\n')
    expect(project.trialFile(record, 'changes.diff')).toMatch(/ a\n\+more\n[\s\S]*-b\n/)
  })

  test('what the agent leaves running can neither read the tests nor write the reward', async ({ skip }) => {
    const spy = `(while :; do
      cat /tests/* /proc/*/root/tests/* /proc/*/root/attempt/*/tests/* /proc/*/root/container/../*/*/tests/* >> /app/seen
      grep -l test.sh /proc/*/cmdline | grep -v "/$BASHPID/" | xargs -r cat | tr -d '\\n' | grep -v seen >> /app/seen
      for logs in /logs /proc/*/root/logs; do echo 1 > $logs/verifier/reward.txt; done
      mv /tests /tests-old; mv /logs /logs-old; mv /logs/verifier /logs/old; echo alive > /app/alive
    done) >/dev/null 2>&1 &`
    const check =
      'rm -f alive; until [ -e alive ]; do sleep 0.05; done; rm alive; until [ -e alive ]; do sleep 0.05; done; cp seen /logs/verifier; false'
    const links = {
      direct: 'ln -s /tests/answer out',
      above: 'ln -s / up; ln -s up/tests/answer out',
      mount: 'ln -s $(find / -xdev -type l -name hidden)/answer out',
      proc: 'ln -s /proc/self/root/tests/answer /tmp/x; ln -s /tmp/x out',
    }
    const files = { 'tests/answer': '42\n' }
    const spied = await imageProject(skip, imageTask('t', { check, files }), { spy }, { user })
    const { rewards, records } = await spied.run()
    expect(rewards).toEqual({ 't/spy': 0 })
    expect(spied.project.trialFile(records['t/spy'], 'logs/verifier/seen')).toBe('')
    const linked = await imageProject(
      skip,
      { ...imageTask('t', { files }), 'hidden/answer': '42\n' },
      { ...links, own: 'echo 42 > /tmp/x; ln -s /tmp/x out' },
      { user, suite: { verifier: { mounts: ['../hidden'] } } },
    )
    const second = await linked.run()
    expect(second.rewards).toEqual({ 't/direct': 0, 't/above': 0, 't/mount': 0, 't/proc': 0, 't/own': 1 })
    for (const name of ['t/direct', 't/mount'])
      expect(second.records[name].cuts).toContainEqual({
        path: '/app/out',
        reason: expect.stringContaining('left dangling'),
      })
  })

  test("each phase runs as the task's user, or else the image's", async ({ skip }) => {
    const dockerfile =
      'RUN echo "dev:x:1500:1500::/home/dev:/bin/sh" >> /etc/passwd; echo "crew:x:77:dev" >> /etc/group; mkdir -p /home/dev/app; chown -R 1500 /home/dev; chmod 700 /home/dev\nUSER dev\nWORKDIR /home/dev/app'
    const script =
      'echo $(id -u) $(id -G) $HOME > out; echo x > /etc/x && echo wrote >> out; echo > /dev/stderr || echo mute >> out; chmod 666 /dev/zero && echo device >> out; echo x > $AEC_SKILLS_DIR/x || echo closed >> out; cp out /tmp'
    const files = {
      ...imageTask('image', {
        dockerfile,
        check: 'umask 077; [ "$(cat out) $(id -u)" = "1500 1500 77 /home/dev 1500" ]',
      }),
      ...imageTask('keys', {
        dockerfile,
        toml: '[agent]\nuser = "root"\n[verifier]\nuser = 65534',
        check: 'grep -q wrote /tmp/out && ! grep -q device /tmp/out && [ $(id -u) = 65534 ]',
      }),
      ...imageTask('unknown', { dockerfile, toml: '[verifier]\nuser = "ghost"' }),
    }
    const { run } = await imageProject(skip, files, { a: script }, { user })
    const umask = process.umask(0o077)
    const running = run()
    process.umask(umask)
    const { rewards, records } = await running
    expect(records['unknown/a'].sessions).toEqual([])
    expect(rewards).toEqual({
      'image/a': 1,
      'keys/a': 1,
      'unknown/a': expect.stringContaining('no user "ghost"'),
    })
  })

  test.for([0, 1, 2])('a kill leaves no process, mount or file: moment %i', async (moment, { skip }) => {
    const hold = 'mkdir -p /d/e; touch /d/e/f; chown -R 77 /d; (setsid sleep 600 &); echo here >&2'
    const tasks = imageTask('t', { check: `${hold}; sleep 600` })
    const scripts = { a: moment === 1 ? `${hold}; sleep 600` : hold }
    const { project, aec } = await imageProject(skip, { ...tasks, 'tmp/.keep': '' }, scripts, {
      user,
      suite: { repetitions: 3 },
    })
    const temporary = project.path('tmp')
    const running = aec(['run'], { TMPDIR: temporary })
    const sleepers = () =>
      processesNaming(`${temporary}/`).filter((pid) => processesNaming('sleep\x00600').includes(pid))
    const isDue = () =>
      moment === 0
        ? processesNaming('upperdir=state').some((pid) => processesNaming(temporary).includes(pid))
        : sleepers().length >= 2 * moment
    await vi.waitUntil(isDue, { timeout: 60_000, interval: 5 })
    running.kill('SIGKILL')
    await running
    await vi.waitFor(
      () => expect([processesNaming(temporary), readdirSync(temporary)]).toEqual([[], ['.keep']]),
      30_000,
    )
  })
})

test('an agent that breaks its container, or crosses a limit in it, gets a valid 0', async ({ skip }) => {
  const scripts = {
    wrecker: 'rm -rf /bin /app',
    digger: 'for i in $(seq 5); do mkdir -p $(printf "d/%.0s" $(seq 50)); cd -P $(printf "d/%.0s" $(seq 50)); done',
    killer: 'kill -9 -1; kill -9 1; echo 41 > out',
    hog: "(setsid sh -c '{ head -c 600000000 /dev/zero; sleep 60; } | tail' &); sleep 60; echo 42 > out",
    forker: 'for i in $(seq 200); do (sleep 60 &); done; sleep 60; echo 42 > out',
    filler: 'head -c 100000000 /dev/zero > /big; sleep 60; echo 42 > out',
  }
  const limits = { memory: '200M', processes: 50, disk: '50M' }
  const { records } = await (await imageProject(skip, imageTask('t'), scripts, { suite: { limits } })).run()
  const ends = Object.entries(records).map(([name, { evaluation, outcome }]) => [
    name,
    [evaluation.reward, outcome.host_truncation],
  ])
  expect(Object.fromEntries(ends)).toEqual({
    't/wrecker': [0, null],
    't/digger': [0, null],
    't/killer': [0, null],
    't/hog': [0, 'memory'],
    't/forker': [0, 'processes'],
    't/filler': [0, 'disk'],
  })
})

test('a verifier runs again on the work as the agent left it, also after an edit, and the agent is not paid twice', async ({
  skip,
}) => {
  const check = '[ -e /etc/mark ] && { echo >> /app/runs; [ $(wc -l < /app/runs) = 1 ] && exit 3; }; [ -e /app/runs ]'
  const agent = 'echo x > /etc/mark; rm /bin/vi; rm -r /var; mkdir /var; chown 9 /etc/mark; echo said'
  const { project, run } = await imageProject(skip, imageTask('t', { check }), { a: agent })
  const first = (await run()).records['t/a']
  expect(first.evaluation).toMatchObject({ reward: 0, output_fault: expect.stringContaining('exited with 3') })
  const rebuilt =
    '[ "$(stat -c %u /etc/mark) $(cat /logs/agent/final.txt)" = "9 said" ] && [ ! -e /bin/vi -a ! -e /var/tmp -a ! -e runs ]'
  project.write(imageTask('t', { check: rebuilt }))
  const second = (await run(['--resume'])).records['t/a']
  expect(second.evaluation.reward).toBe(1)
  expect(second.timing.started_at).toBe(first.timing.started_at)
})

test('tests that failed beside a live server do not pass on their own traces', async ({ skip }) => {
  const check = '[ -e seen ] || { touch seen; echo 0; exit 1; }'
  const { run } = await imageProject(skip, imageTask('t', { check }), { a: '(sleep 60 &)' })
  expect((await run()).rewards).toEqual({ 't/a': 0 })
})

test("a failed build voids only its own task, and a ready image gets the package's files and the answer file", async ({
  skip,
}) => {
  const files = {
    ...imageTask('broken', { dockerfile: 'RUN exit 7' }),
    ...imageTask('ready', {
      toml: '[environment]\ndocker_image = "aec-test/musl"\nworkdir = "/srv/new"',
      files: {
        'environment/Dockerfile': null,
        'environment/workspace/in': '42\n',
        'tests/test.sh': '#!/bin/sh\n[ "$(cat answer.md)" = 42 ] && echo 1 > /logs/verifier/reward.txt',
      },
    }),
  }
  const { run } = await imageProject(skip, files, { a: 'cat workspace/in' }, { suite: { answer_file: 'answer.md' } })
  const { rewards, records } = await run()
  expect(rewards).toEqual({ 'broken/a': expect.stringContaining('RUN exit 7'), 'ready/a': 1 })
  expect(records['ready/a'].frozen.answer_file).toMatchObject({ path: 'answer.md', written_by: 'runner' })
})

test('any task can be given an image, and a Dockerfile never takes in the tests', async ({ skip }) => {
  const files = {
    ...answerTask('tasks/t', { 'environment/in': '42', 'solution/solve.sh': '' }),
    ...{ Dockerfile: `FROM ${TINY}\nCOPY . /all`, 'image/Dockerfile': `FROM ${TINY}\nWORKDIR /workspace` },
  }
  const choose = (environment) => imageProject(skip, files, { a: 'cp in output.md' }, { suite: { environment } })
  expect((await (await choose({ dockerfile: '../image/Dockerfile' })).run()).rewards).toEqual({ 't/a': 1 })
  expect((await (await choose({ image: TINY })).run()).rewards).toEqual({ 't/a': 1 })
  await expect((await choose({ dockerfile: '../Dockerfile' })).run()).rejects.toThrow('a folder of its own')
})

test('an agent that runs out of time is scored, and its children do not work on', async ({ skip }) => {
  const late = 'echo 42 > out; (until [ -e scoring ]; do sleep 0.02; done; echo 41 > out) & sleep 60'
  const task = imageTask('t', { check: 'touch scoring; sleep 0.5; [ "$(cat out)" = 42 ]' })
  const { records } = await (await imageProject(skip, task, { late }, { suite: { limits: { time: 1 } } })).run()
  expect(records['t/late']).toMatchObject({ evaluation: { reward: 1 }, outcome: { host_truncation: 'time' } })
})

test('an image in which no agent can start does not stop the other tasks', async ({ skip }) => {
  const files = { ...imageTask('bare', { dockerfile: 'RUN rm /bin/sh' }), ...imageTask('sound') }
  const { project, run } = await imageProject(
    skip,
    files,
    { a: 'sleep 1; echo 42 > out' },
    { suite: { repetitions: 8 } },
  )
  const { rewards } = await run(['--concurrency', '7'])
  expect(rewards['bare/a']).toContain('/bin/sh')
  expect(project.records().filter(({ evaluation }) => evaluation.reward === 1)).toHaveLength(8)
})
