import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { expect, test } from 'vitest'
import { answerTask, createProject, filesBelow, repository, SAME_USER } from '../support/project.ts'

test.each([
  ['project._removeCachedTestFile', 'function'],
  ['vitest.specifications.filterTestsBySource', 'function'],
  ['vitest.isCancelling', 'boolean'],
  ['vitest.logger.addCleanupListeners', 'function'],
])('a Vitest with no %s is refused before any trial', async (path, type) => {
  const project = createProject({
    ...answerTask('tasks/a'),
    'suites/s.yaml': { tasks: ['../tasks'], agents: { noop: { harness: 'noop' } }, isolation: SAME_USER },
    'vitest.config.ts': `import { aec } from 'vitest-aec/plugin'
      const remove = { name: 'remove', enforce: 'pre', configureVitest({ vitest, project }) { ${path} = undefined } }
      const addToProjects = { name: 'add', config({ test }) { test.projects[0].plugins.unshift(remove) } }
      export default { plugins: [aec(), addToProjects] }`,
  })
  const { exitCode, stderr } = await project.vitest(['run', '--project', 'aec'])
  expect(stderr).toMatch(new RegExp(`cannot work with Vitest [\\d.]+, which has no ${type} "${path}"`))
  expect([exitCode, project.exists('.aec/runs')]).toEqual([1, false])
})

test('no other file casts or patches an object of Vitest', () => {
  const files = [...filesBelow(`${repository}/src/vitest`), ...filesBelow(`${repository}/reporters`)]
  const reachesIn = /\b(vitest|project) as |as unknown as|\b(vitest|project)\.(?!plugins)\w+ = |defineProperty/
  expect(files.filter((file) => reachesIn.test(readFileSync(file, 'utf8'))).map((file) => basename(file))).toEqual([
    'internals.ts',
  ])
})
