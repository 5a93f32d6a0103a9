import { expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { createProject, shellAgent } from '../support/project.ts'
import { countingServer } from '../support/trials.ts'

test('each trial has its own Redis, reaches only its port, and keeps its 0 if it shuts that down', async ({ skip }) => {
  needs(skip, 'bwrap', 'redis-server')
  const { port } = await countingServer()
  const network = [`localhost:${port}`]
  const download = `exec 3<>/dev/tcp/127.0.0.1/${port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3 >/dev/null`
  const entry = {
    dataset: [{ id: 'a' }],
    id: '{{id}}',
    instruction: 'Go.',
    scorers: { ok: { command: `${download}; [ "$(redis-cli get n)" = 1 ]` } },
  }
  const redis = {
    command: 'echo $WORD > private; cp private /tmp; redis-server',
    ready: 'redis-cli set n 0',
    env: { WORD: 'SECRET' },
  }
  const project = createProject({
    'suites/s.yaml': {
      tasks: [
        { ...entry, name: 'up', services: { redis } },
        {
          ...entry,
          name: 'frail',
          services: { redis },
          scorers: { ok: { command: 'redis-cli shutdown nosave; while redis-cli ping; do :; done; false' } },
        },
        { ...entry, name: 'down', services: { redis: { command: 'redis-server --no-such-option 1' } } },
      ],
      retries: 0,
      verifier: { network },
      agents: {
        one: shellAgent(`${download} && redis-cli incr n`, { network }),
        two: shellAgent('redis-cli incr n; cat private /tmp/private /proc/*/environ; cat /proc/*/comm'),
        stops: shellAgent('redis-cli incr n; redis-cli shutdown nosave; while redis-cli ping; do :; done'),
        squats: shellAgent(`redis-cli config set port ${port}`),
      },
    },
  })
  const { all } = await project.aec(['run'])
  const records = Object.fromEntries(
    project.records().map((record) => [`${record.task.id} ${record.agent.name}`, record]),
  )
  const rewards = ['one', 'two', 'stops', 'squats'].map((name) => records[`up/a ${name}`].evaluation.reward)
  expect(rewards, all).toEqual([1, 1, 0, 0])
  expect(project.trialFile(records['up/a two'], 'logs/stdout.log')).not.toMatch(/SECRET|redis-server/)
  expect(project.trialFile(records['up/a one'], 'logs/services/redis.log')).toContain('Ready to accept connections')
  expect(records['up/a one'].frozen.rebuildable).toBe(false)
  expect(records['up/a stops'].evaluation.output_fault).toContain('found the service "redis" down')
  expect(records['frail/a one'].evaluation.invalid_reason.message).toMatch(/untouched workspace.*"redis" down/)
  expect(records['down/a one']).toMatchObject({
    evaluation: {
      invalid_reason: {
        code: 'staging_failed',
        message: expect.stringMatching(/"redis" exited with 1.*no-such-option/s),
      },
    },
    timing: { agent_seconds: null },
  })
})

test('rows whose service never starts are given up after five, and the rest of the suite runs', async ({ skip }) => {
  needs(skip, 'bwrap')
  const entry = (name: string, command: string, ready: string) => ({
    name,
    dataset: Array.from({ length: 8 }, (_, n) => ({ n })),
    instruction: 'Row {{n}}.',
    scorers: { done: { equals: 'done' } },
    services: { db: { command, ready } },
  })
  const project = createProject({
    'suites/s.yaml': {
      tasks: [entry('broken', 'echo no such table >&2; exit 3', 'false'), entry('sound', 'true', 'true')],
      retries: 0,
      agents: { a: shellAgent('echo done') },
    },
  })
  const { exitCode, stdout } = await project.aec(['run', '--concurrency', '1'])
  const ends = project.records().map(({ evaluation }) => evaluation.invalid_reason?.code ?? evaluation.reward)
  expect(ends.sort()).toEqual([...Array(8).fill(1), ...Array(3).fill('cancelled'), ...Array(5).fill('staging_failed')])
  expect(exitCode).toBe(1)
  expect(stdout).toMatch(/could not be prepared for 5 trials in a row: the service "db" exited with 3: no such table/)
})
