// What the exported Python does, without it. test/opt-in/prime-lab.optin.ts has the real `verifiers`.
import { createInterface } from 'node:readline'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { createProject } from '../support/project.ts'
import { trainingProject } from '../support/training.ts'

test("an export holds all that its trials need, and runs them with the trainer's model", async ({ skip }) => {
  needs(skip, 'bwrap')
  const { project, model, rewards } = await trainingProject()
  const exported = await project.aec(['export', 'prime-lab', 'mixed', '--out', 'out'])
  expect(exported.stdout, exported.all).toContain('Wrote aec-mixed, with 4 tasks')
  const elsewhere = createProject({ 'copy/.keep': '' })
  await execa('tar', ['-xf', project.path('out/aec_mixed/project.tgz')], { cwd: elsewhere.path('copy') })
  expect(elsewhere.exists('copy/.env')).toBe(false)

  const command = [
    'node_modules/vitest-aec/dist/src/cli/main.js',
    'rollouts',
    ...project.json('out/aec_mixed/export.json').suite,
  ]
  const runner = execa(process.execPath, command, {
    cwd: elsewhere.path('copy'),
    env: { PATH: process.env.PATH },
    extendEnv: false,
  })
  const tasks = project
    .read('out/aec_mixed/tasks.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).id)
  const route = { model: 'org/pupil', base_url: `${model.url}/v1`, key: 'for-one-rollout' }
  for (const id of [...tasks, 'other']) runner.stdin.write(`${JSON.stringify({ id, task: id, ...route })}\n`)
  const replies = {}
  for await (const line of createInterface({ input: runner.stdout })) {
    const { id, record, error } = JSON.parse(line)
    replies[id] = error ?? record.evaluation.reward
    if (Object.keys(replies).length > tasks.length) runner.stdin.end()
  }
  expect(replies).toEqual({ ...rewards, other: expect.stringContaining('has no trial of "other"') })
  expect(new Set(model.requests.map((request) => request.model))).toEqual(new Set(['org/pupil']))
  expect((await runner).exitCode).toBe(0)
})

test('a suite that names a file outside its project is refused', async () => {
  const outside = createProject({ 'rows.csv': 'a\n1\n' })
  const dataset = `../../${outside.root.split('/').at(-1)}/rows.csv`
  const tasks = [{ dataset, instruction: '{{a}}', scorers: { same: { equals: '{{a}}' } } }]
  const project = createProject({ 'suites/s.yaml': { tasks, agents: { a: { harness: 'model', model: 'openai/m' } } } })
  const { stderr, exitCode } = await project.aec(['export', 'prime-lab', 's', '--out', 'out'])
  expect([exitCode, project.exists('out')]).toEqual([2, false])
  expect(stderr).toContain('must lie in the project')
})
