// Needs Debian's postgresql-15 and bubblewrap. It runs the services of docs/reference/workspaces.md as they are written there.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { createProject, repository, shellAgent } from '../support/project.ts'

test('each trial has its own Postgres', async () => {
  const [, services] = /```yaml\n(services:.*?)```/s.exec(
    readFileSync(`${repository}/docs/reference/workspaces.md`, 'utf8'),
  )
  const psql = 'psql -h localhost -U postgres -Atc'
  const scorers = { ok: { command: `[ "$(${psql} 'select sum(n) from t')" = 42 ]` } }
  const project = createProject({
    'suites/s.yaml': {
      ...parse(services),
      tasks: [{ dataset: [{ id: 'a' }], instruction: 'Go.', scorers }],
      repetitions: 2,
      agents: {
        fills: shellAgent(`${psql} 'create table t (n int)'; ${psql} 'insert into t values (42)'`),
        idle: shellAgent('true'),
      },
    },
  })
  const { all } = await project.aec(['run'])
  const rewards = project.records().map(({ agent, evaluation }) => `${agent.name} ${evaluation.reward}`)
  expect(rewards.sort(), all).toEqual(['fills 1', 'fills 1', 'idle 0', 'idle 0'])
})
