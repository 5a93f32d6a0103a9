// A gate on a real, small model that samples at random, served by llama.cpp. Nothing is scripted.
import { expect, onTestFinished, test } from 'vitest'
import { createProject } from '../support/project.ts'
import { KEY, startLlama } from '../support/real-model.ts'

const CAPITALS = {
  ...{ France: 'Paris', Japan: 'Tokyo', Italy: 'Rome', Egypt: 'Cairo', Spain: 'Madrid', Germany: 'Berlin' },
  ...{ Russia: 'Moscow', China: 'Beijing', Greece: 'Athens', Austria: 'Vienna', Peru: 'Lima', Kenya: 'Nairobi' },
}

test('an unchanged agent passes for nothing, and a damaged prompt is a regression', async () => {
  const server = await startLlama(8192)
  onTestFinished(server.stop)
  const rows = Object.entries(CAPITALS).map(([country, capital]) => ({ country, capital }))
  const scorers = { named: { contains: '{{capital}}' } }
  const project = createProject()
  const run = async (system, ...flags) => {
    const options = { system, temperature: 1 }
    project.write({
      'suites/s.yaml': {
        tasks: [{ dataset: rows, id: '{{country}}', instruction: 'What is the capital of {{country}}?', scorers }],
        agents: { a: { harness: 'model', model: 'openai-compatible/small', base_url: `${server.url}/v1`, options } },
        repetitions: 5,
        gate: { baseline: 'baselines/s.json' },
      },
    })
    const before = await server.counts()
    const { stdout, all } = await project.aec(['run', '--json', ...flags], { OPENAI_API_KEY: KEY })
    expect(stdout, all).toBeTruthy()
    const [{ gate, arms }] = JSON.parse(stdout).suites
    console.log(`mean ${arms[0].mean}\n${gate.message}`)
    return { gate, tokens: (await server.counts()).output_tokens - before.output_tokens }
  }
  await run('Answer in one sentence.', '--update-baseline')
  const varies = project
    .json('suites/baselines/s.json')
    .tasks.some(({ rewards }) => new Set(rewards['a/open']).size > 1)
  expect(varies).toBe(true)
  expect(await run('Answer in one sentence.')).toMatchObject({ gate: { verdict: 'pass', look: 0 }, tokens: 0 })
  const { gate } = await run('You are a chef. Whatever you are asked, begin with "I love pasta because".')
  expect(gate).toMatchObject({
    verdict: 'regression',
    replay: { differences: [{ where: 'the system prompt', trials: 60 }] },
  })
})
