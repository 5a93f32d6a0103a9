import { renameSync, rmSync } from 'node:fs'
import { beforeEach, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { answerTask } from '../support/project.ts'
import { BASELINE, commitAll, gatedProject, gateOf, suiteOf } from './fixture.ts'

const REF = { AEC_BASELINE_REF: 'main' }

beforeEach(({ skip }) => needs(skip, 'git'))

test('a change cannot approve itself', async () => {
  const project = gatedProject()
  await project.aec(['run', '-u'])
  commitAll(project)
  const judged = async (args: string[] = []) => ({
    exitCode: (await project.aec(['run', ...args], REF)).exitCode,
    ...gateOf(project),
  })
  const regression = (note: string) => ({
    exitCode: 1,
    verdict: 'regression',
    notes: expect.arrayContaining([expect.stringContaining(note)]),
  })

  // It lowers the baseline, widens the margin and renames the agent.
  const agents = { renamed: suiteOf(41).agents.mine }
  project.write({ 'suites/s.yaml': suiteOf(41, { agents }, { margin: 0.9 }) })
  const lowered = await judged(['-u'])
  expect(lowered).toMatchObject(regression('own baseline differs'))
  expect(lowered.notes.join()).toMatch(/margin 0.5 → 0.9.*renamed\/open is judged as mine\/open/)
  expect((await project.aec(['gate'])).exitCode).toBe(1)

  // It moves a task, and grants the verifier nothing in so many words.
  renameSync(project.path('tasks/a'), project.path('tasks/moved'))
  project.write({ 'suites/s.yaml': suiteOf(41, { verifier: { network: [] } }) })
  const moved = await judged(['-u'])
  expect(moved).toMatchObject({
    exitCode: 1,
    verdict: 'regression',
    comparisons: [{ tasks: lowered.comparisons[0].tasks }],
  })
  renameSync(project.path('tasks/moved'), project.path('tasks/a'))
  await project.aec(['run', '-u'])

  project.write({ 'suites/s.yaml': suiteOf(0, { gate: undefined }) })
  expect(await judged()).toMatchObject(regression('removes the gate'))
  project.write({ 'suites/s.yaml': suiteOf(0, { name: 'other', gate: undefined }) })
  expect(await judged()).toMatchObject(regression('removes the gate'))

  rmSync(project.path('suites/s.yaml'))
  project.write({ 'suites/new.yaml': suiteOf(0, { gate: undefined }) })
  expect(await project.aec(['run'], REF)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('"s" has a gate at main'),
  })
  expect(await project.aec(['run'], { AEC_BASELINE_REF: 'nowhere' })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('fetch-depth'),
  })
})

test('a changed task passes once its baseline is updated, by the settings of a config that is a program', async () => {
  const config = (margin: number) => `import { defineConfig } from 'vitest-aec'
    export default defineConfig({ defaults: { gate: { baseline: '${BASELINE}', margin: ${margin} } } })`
  const project = gatedProject({ 'aec.config.ts': config(0.5), 'suites/s.yaml': suiteOf(42, { gate: undefined }) })
  await project.aec(['run', '-u'])
  commitAll(project)
  project.write({
    'aec.config.ts': config(0.9),
    ...answerTask('tasks/b', { 'tests/test.sh': 'echo 1 > /logs/verifier/reward.txt' }),
  })
  expect(await project.aec(['run'], REF)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('changed verifier: b'),
  })
  const { exitCode, stdout } = await project.aec(['gate', '-u', '--json'], REF)
  expect(exitCode).toBe(0)
  expect(JSON.parse(stdout).suites[0].gate).toMatchObject({
    verdict: 'pass',
    margin: 0.5,
    notes: expect.arrayContaining([expect.stringMatching(/^Review.*changed verifier: b/)]),
  })
})
