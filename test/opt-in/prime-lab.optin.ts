// The real `verifiers` runs an export against a scripted model. AEC_TEST_VERIFIERS is a virtual environment that has
// `verifiers`, `renderers<0.2` and `hatchling`. It has no key, and is told to upload nothing. Start this under `unshare -n`, with loopback up.
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { filesBelow } from '../support/project.ts'
import { trainingProject } from '../support/training.ts'

const { AEC_TEST_VERIFIERS } = process.env
if (!AEC_TEST_VERIFIERS) throw new Error('Set AEC_TEST_VERIFIERS.')
const KEY = 'sk-made-up-key-0123456789'

test('a data set, a package and a world get the rewards that we give them', async () => {
  const { project, model, rewards } = await trainingProject()
  await project.aec(['run'], { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${model.url}/v1` })
  const ours = project.records().filter(({ agent }) => agent.name === 'mine')
  expect(Object.fromEntries(ours.map(({ task, evaluation }) => [task.id, evaluation.reward]))).toEqual(rewards)

  await project.aec(['export', 'prime-lab', 'mixed', '--out', 'out'])
  project.write({ 'home/.keep': '' })
  const env = {
    PATH: `${AEC_TEST_VERIFIERS}/bin:${process.env.PATH}`,
    HOME: project.path('home'),
    PYTHONPATH: project.path('site'),
    KEY,
  }
  const run = execa({ cwd: project.path('home'), env, extendEnv: false, all: true })
  await run`pip install --no-index --no-deps --no-build-isolation --target ${project.path('site')} ${project.path('out')}`
  const evaluate = async (name: string, ...more: string[]) => {
    const client = ['--model', 'org/pupil', '--client.base-url', `${model.url}/v1`, '--client.api-key-var', 'KEY']
    const local = ['--env.agent.runtime.type', 'subprocess', '--no-push', '--no-rich', '--output-dir', name]
    const { all } = await run({ reject: false })`vf-eval aec-mixed ${client} ${local} ${more}`
    const file = filesBelow(project.path('home', name)).find((path) => path.endsWith('traces.jsonl'))
    expect(file, all).toBeDefined()
    const episodes = project.read(file.slice(project.root.length)).trim().split('\n')
    return episodes.flatMap((line) => JSON.parse(line).traces)
  }
  const rewardsIn = (traces) =>
    Object.fromEntries(traces.map(({ task, rewards }) => [task.data.id, rewards.reward?.score]))
  const traces = await evaluate('whole')
  expect(rewardsIn(traces), JSON.stringify(traces.map(({ errors }) => errors))).toEqual(rewards)
  expect(traces.find(({ task }) => task.data.id === 'sums/right').metrics).toEqual({ right: 1, length: 7 })
  expect(traces.map(({ nodes }) => nodes.length > 2)).toEqual([true, true, true, true])
  // A rollout that the trainer stops is scored on what it has done.
  expect(rewardsIn(await evaluate('short', '--env.agent.max-turns', '1'))).toEqual(rewards)
})
