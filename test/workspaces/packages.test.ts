import { expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, shellAgent } from '../support/project.ts'
import { gitRepository } from './support.ts'

test('a package gets a repository below its own files, a set-up and a service', async ({ skip }) => {
  needs(skip, 'bwrap', 'redis-server')
  const project = createProject(
    answerTask('tasks/answer', {
      'environment/b': '2',
      'tests/test.sh': '[ "$(redis-cli get answer)" = 42 ]; echo $(($? == 0)) > /logs/verifier/reward.txt',
      'solution/solve.sh': 'redis-cli set answer 42',
    }),
  )
  const ref = gitRepository(project, 'shop').commit('first', { a: '4', b: '0' })
  project.write({
    'suites/s.yaml': {
      tasks: ['../tasks'],
      workspace: { repo: '../shop', ref, setup: 'cat a b > both' },
      services: { redis: { command: 'redis-server --daemonize yes' } },
      agents: { a: shellAgent('redis-cli set answer "$(cat both)"') },
    },
  })
  const { all } = await project.aec(['run'], { AEC_CACHE_DIR: project.path('cache') })
  expect(project.records()[0].evaluation, all).toMatchObject({ reward: 1 })
})
